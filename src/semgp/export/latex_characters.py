"""Any character in LaTeX's maths mode. Escapes stay in that mode, as MathJax needs."""

import unicodedata

_ASCII = {character: "\\" + character for character in "#$%&_{} "}
_ASCII |= {"\\": r"\backslash{}", "^": r"\hat{\ }", "~": r"{\sim}", "<": "{<}", ">": "{>}"}
_ASCII |= {"|": "{|}", '"': r'\texttt{"}'}

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_GREEK_CAPITALS = (
    "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P P Sigma T Upsilon Phi X Psi Omega"
)
_NAMED = (
    "≥geq ≤leq ≠neq ≈approx ±pm ×times ÷div ·cdot •bullet ∞infty ∂partial ∇nabla √surd ∑Sigma "
    "∆Delta →rightarrow ←leftarrow ↑uparrow ↓downarrow …ldots ′prime ℏhbar ℓell ∝propto ⊙odot"
)
_COMMANDS = {each[0]: each[1:] for each in _NAMED.split()}
for _first, _names in (("α", _GREEK), ("Α", _GREEK_CAPITALS)):
    _COMMANDS |= {chr(ord(_first) + at): name for at, name in enumerate(_names.split())}
_SYMBOLS = {key: name if len(name) == 1 else f"{{\\{name}}}" for key, name in _COMMANDS.items()}
_SYMBOLS |= {"°": r"{}^{\circ}", "−": r"\text{-}", "⁄": r"\text{/}"}

# What pdfLaTeX can set as text with its default fonts.
_AS_TEXT = "€£¥§©®µ‰ßæÆœŒøØłŁı¡¿–—‘’“”"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327"
_SCRIPTS = {"<super>": "{{}}^{{{}}}", "<sub>": "{{}}_{{{}}}"}


def escape_for_mathjax(text: str) -> str:
    return "".join(_known(each) or rf"\text{{{each}}}" for each in text)


def escape(text: str) -> str:
    """A character that pdfLaTeX has no glyph for is shown as its code point."""
    return "".join(map(_settable, unicodedata.normalize("NFC", text)))


def _known(character: str) -> str | None:
    is_plain = character.isascii() and character.isalnum()
    return character if is_plain else _ASCII.get(character) or _SYMBOLS.get(character)


def _settable(character: str) -> str:
    if known := _known(character):
        return known
    letter, *accents = list(unicodedata.normalize("NFD", character))
    is_accented = letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS
    if character.isascii() or character in _AS_TEXT or is_accented and character < "ƀ":
        return rf"\text{{{character}}}"
    if (plainer := unicodedata.normalize("NFKC", character)) != character:
        tag = unicodedata.decomposition(character).partition(" ")[0]
        return _SCRIPTS.get(tag, "{}").format(escape(plainer))
    return rf"\langle\text{{U+{ord(character):04X}}}\rangle{{}}"
