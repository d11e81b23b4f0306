"""Text in any script, rewritten so that spaces and ASCII punctuation alone part its words."""

import re
import unicodedata
from functools import cache

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words: ICU's dictionaries find them.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af]+"
)
# Other punctuation becomes its ASCII kin, so a word processor's quotes equal a keyboard's.
_MARKS = dict(zip("‘’《》、،؟¿¡", "''<>,,??!", strict=True))
_MARKS_BY_CATEGORY = {"Ps": "(", "Pe": ")", "Pi": '"', "Pf": '"', "Pd": "-", "Po": "."}
_ZERO_WIDTH_SPACE = "\u200b"
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f]")


class _Replacements(dict[int, str]):
    """A table for `str.translate` that fills as it meets characters."""

    def __init__(self, letters_only: bool) -> None:
        self.letters_only = letters_only

    def __missing__(self, code: int) -> str:
        self[code] = self._replace(chr(code))
        return self[code]

    def _replace(self, character: str) -> str:
        category = unicodedata.category(character)
        if character == _ZERO_WIDTH_SPACE:
            return " "
        if category == "Cf" or _VARIATION_SELECTOR.match(character):
            return ""  # joiners and soft hyphens sit inside words
        if character == "İ":
            return "i"  # casefold would leave its dot as a mark of its own
        if category[0] in "LM":
            return character.casefold()
        if self.letters_only or character.isascii():
            return character if character.isascii() else " "
        if category[0] == "N":
            return character
        if category in ("So", "Sc"):
            return f" {character} "  # an emoji or a currency sign is a word
        return _MARKS.get(character) or _MARKS_BY_CATEGORY.get(category, " ")


_replacements = cache(_Replacements)


def _segment(run: re.Match[str]) -> str:
    from icu4py.breakers import WordBreaker

    return f" {' '.join(WordBreaker(run.group(), 'und'))} "


def space_words(text: str, letters_only: bool) -> str:
    """Fold case and compatibility forms, and put spaces where the script has none."""
    segmented = _UNSPACED.sub(_segment, text)  # before NFKC splits Thai's SARA AM
    return unicodedata.normalize("NFKC", segmented).translate(_replacements(letters_only))
