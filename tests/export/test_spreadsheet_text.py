from semgp.export.spreadsheet_text import safe_formula, safe_label


def test_text_stays_text_in_a_spreadsheet():
    labels = ["=1+1", "@home", "-ve", "-1", "+", "plain"]
    assert list(map(safe_label, labels)) == ["'=1+1", "'@home", "'-ve", "-1", "+", "plain"]
    assert safe_formula("-2 * x") == "(-2 * x)"
