"""Given names, surnames and word frequencies from installed packages, each loaded on first use."""

import gzip
import importlib
import pkgutil
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import orjson

from inspector.trace.redaction.scanning import fold, fold_words, split_phrases
from inspector.trace.redaction.vocabulary import PHRASES, TERMS

_LANGUAGE_MARKERS = {
    "en": "the and is my to you for it of with this your have please",
    "es": "el la los que mi es por para con una y hola gracias soy su del pedido",
    "pt": "o os que meu minha nao para com uma ola obrigado obrigada sou seu do da voce",
    "fr": "le la les je est mon ma pour avec une et bonjour merci vous votre suis",
    "de": "der die das ich ist mein meine und nicht mit bitte danke hallo sie ihre bin",
    "it": "il che mio mia per con non sono grazie ciao di buongiorno suo della ho",
    "nl": "het een ik mijn niet van voor met graag bedankt uw ben hoi",
    "ru": "я и не на мой меня это пожалуйста здравствуйте спасибо",
}
_MARKER_SETS = {language: frozenset(words.split()) for language, words in _LANGUAGE_MARKERS.items()}
_LANGUAGE_CONTEXT_LENGTH = 200
_FUNCTION_WORD_COUNT = 250
_COMMON_WORD_COUNT = 5000
_COMMON_RUSSIAN_WORD_COUNT = 700  # This dictionary ranks given names among its words.
_MIN_WORD_FREQUENCY = 51  # pyspellchecker gives 50 to each word that its corpus lacks, names included.
_NAME_ATTRIBUTE = re.compile(r"(?:first|last|middle)_(?:romanized_)?names|\w*_(?:first|last)_names")

# Calendar words, places, software and forms of address, which the name lists hold or the dictionaries lack.
_NOT_NAMES = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday january february march july september october
    november december claude alexa siri gemini cortana copilot llama mistral django jenkins kafka java python
    redis mongo maven cassandra travis jinja tesla amazon visa mastercard paypal klarna venmo zelle stripe
    google apple samsung shopify zendesk slack github openai anthropic chatgpt android linux ubuntu fedex
    hermes san santa sao los las saint fort new america asia africa europa india china france canada
    kenya israel italia espana brasil london paris berlin madrid roma boston houston dallas denver phoenix
    team support admin assistant agent bot user customer client sir madam world everyone guys folks server
    author valid edit tab doc echo ping alpha beta delta forum
    none null true false unknown anonymous guest test ok okay pls plz thx lol btw asap im dont cant
    mr mrs ms miss dr prof sr sra herr frau monsieur madame mme signor signora meneer mevrouw senhor senhora
    senor senora
    ceo cto cfo meta sie wenn ihre ihr ich wir nous vous usted voce zusammen herren damen equipe equipo
    januar februar januari februari enero febrero janvier fevrier gennaio febbraio oktober dezember
    todos tutti allemaal""".split()  # noqa: SIM905
)

# The name lists span many languages. Of their common English words, only these are usual given names.
_COMMON_WORD_NAMES = frozenset(
    """will mark may june april grace rose bill billy hope joy faith frank jack lily drew hunter dawn summer
    chase grant pat ray rob sue art guy penny cliff sandy angel holly iris mercy miles wade chuck buck sky
    river crystal destiny robin christian victor norm gene don van dick rich earl ash bob carol
    sunny""".split()  # noqa: SIM905
)
_VOCABULARY_WORDS = frozenset(
    phrase.strip("*")
    for phrases in (*TERMS.values(), PHRASES["greeting"], PHRASES["closing"])
    for phrase in split_phrases(phrases)
    if len(phrase) > 4
)


class Word(NamedTuple):
    is_given_name: bool
    is_surname: bool
    is_in_dictionary: bool
    is_common: bool  # Frequent enough that it is mostly not a name, as "mark" is.
    is_function_word: bool

    @property
    def is_name(self) -> bool:
        return self.is_given_name or self.is_surname

    @property
    def is_unknown(self) -> bool:
        return not self.is_in_dictionary and not self.is_name

    @property
    def is_name_like(self) -> bool:
        """Whether it is more probably a name than an ordinary word."""
        return self.is_unknown or (self.is_name and not self.is_common)


class _Dictionary(NamedTuple):
    frequencies: dict[str, int]
    common_frequency: int
    function_word_frequency: int


@cache
def load_names() -> tuple[frozenset[str], frozenset[str]]:
    """Return the folded given names and surnames of all of Faker's locales."""
    from faker.providers import person

    given_names: set[str] = set()
    surnames: set[str] = set()
    for module in pkgutil.iter_modules(person.__path__):
        provider = importlib.import_module(f"{person.__name__}.{module.name}").Provider
        for attribute, names in vars(provider).items():
            if isinstance(names, tuple | list | dict) and _NAME_ATTRIBUTE.search(attribute):
                target = surnames if "last" in attribute else given_names
                target.update(fold("\n".join(filter(str.__instancecheck__, names))).split("\n"))
    return frozenset(given_names), frozenset(surnames)


@cache
def _load_dictionary(language: str) -> _Dictionary:
    import spellchecker

    # SpellChecker() reads the same file, and then builds indexes for spelling correction.
    data = files(spellchecker).joinpath("resources", f"{language}.json.gz").read_bytes()
    frequencies: dict[str, int] = orjson.loads(_drop_unranked_lines(gzip.decompress(data)))
    frequencies = {word: count for word, count in frequencies.items() if count >= _MIN_WORD_FREQUENCY}
    ranked = sorted(frequencies.values(), reverse=True)
    common_count = _COMMON_RUSSIAN_WORD_COUNT if language == "ru" else _COMMON_WORD_COUNT
    return _Dictionary(frequencies, ranked[:common_count][-1], ranked[:_FUNCTION_WORD_COUNT][-1])


def _drop_unranked_lines(document: bytes) -> bytes:
    """Remove the `"word": 50,` lines, up to 95% of `document`. Parsing them would hold the GIL for 0.2 s."""
    data = np.frombuffer(document, np.uint8)
    ends = np.append(np.flatnonzero(data == ord("\n")), len(data) - 1)
    is_ranked = np.zeros(len(ends), bool)
    for distance, byte in enumerate(reversed(b" 50,"), 1):
        is_ranked |= data[ends - distance] != byte
    return bytes(data[np.repeat(is_ranked, np.diff(ends, prepend=-1))])


def load_dictionaries() -> None:
    for language in _LANGUAGE_MARKERS:
        _load_dictionary(language)


def is_dictionary_word(word: str) -> bool:
    """Whether `word` is in the dictionary of any supported language."""
    return any(word.lower() in _load_dictionary(language).frequencies for language in _LANGUAGE_MARKERS)


def detect_language(text: str, offset: int = 0) -> str:
    """Return the dictionary language of the words around `offset`; English by default."""
    context = text[max(offset - _LANGUAGE_CONTEXT_LENGTH, 0) : offset + _LANGUAGE_CONTEXT_LENGTH]
    words = set(fold_words(context).split())
    return max(_MARKER_SETS, key=lambda language: len(words & _MARKER_SETS[language]))


def is_reserved_word(word: str) -> bool:
    """Whether `word` is never taken for a name in prose."""
    return fold(word) in _NOT_NAMES


@lru_cache(maxsize=50_000)
def look_up_word(word: str, language: str = "en") -> Word:
    """A hyphenated word is a name if each part can be one."""
    folded, lowered = fold(word), word.lower().replace("’", "'")
    if folded in _NOT_NAMES:
        return Word(False, False, True, True, False)
    given_names, surnames = load_names()
    is_given_name, is_surname = folded in given_names, folded in surnames
    if "-" in word and not (is_given_name or is_surname):
        parts = [look_up_word(part, language) for part in word.split("-")]
        is_name = any(part.is_name and not part.is_common for part in parts) and all(
            part.is_name or part.is_unknown or len(text) <= 3
            for part, text in zip(parts, word.split("-"), strict=True)
        )
        is_word = not is_name and any(part.is_in_dictionary for part in parts)
        return Word(is_name and parts[0].is_given_name, is_name, is_word, is_word, False)
    if folded in _VOCABULARY_WORDS:
        return Word(is_given_name, is_surname, True, True, False)
    dictionary, english = _load_dictionary(language), _load_dictionary("en")
    frequency, english_frequency = dictionary.frequencies.get(lowered, 0), english.frequencies.get(lowered, 0)
    if english_frequency >= english.common_frequency and language == "en":
        is_given_name = folded in _COMMON_WORD_NAMES
    return Word(
        is_given_name,
        is_surname,
        frequency > 0 or english_frequency > 0,
        frequency >= dictionary.common_frequency or english_frequency >= english.common_frequency,
        frequency >= dictionary.function_word_frequency,
    )
