"""One small table, as text and as the cells that every way of saving it must give."""

import datetime

CLEAN = """size,town,day,price
1.5,Köln,2024-01-31,1200.25
-2,Bonn,2024-02-01,0.1
,Köln,2024-02-03,7
"""
EXPECTED = {
    "size": [1.5, -2, None],
    "town": ["Köln", "Bonn", "Köln"],
    "day": [datetime.datetime(2024, *each) for each in [(1, 31), (2, 1), (2, 3)]],
    "price": [1200.25, 0.1, 7],
}


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")
