"""Detects personal names in Japanese, Chinese, Korean, Arabic and Devanagari text."""

import re
from collections.abc import Iterator

from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.lexicon import load_names, look_up_word
from inspector.trace.redaction.scanning import Cue, ScannedText, Span, fold

_HAN = "[\u3400-\u9fff々]"
_KATAKANA = "[ァ-ヺー]"
_HANGUL = "[가-힣]"
_ABUGIDA_WORD = "[\u0621-\u0652\u0900-\u0963]{2,20}"
_KANA = compile_lazily("[ぁ-ヺ]")
_HAN_NAME = compile_lazily(
    rf"{_HAN}{{1,6}}(?: (?:{_HAN}{{1,3}}|{_KATAKANA}{{2,5}}|[ぁ-ゖ]{{2,4}}?(?=で|と|\b)))?"
)
_KATAKANA_NAME = compile_lazily(rf"{_KATAKANA}{{2,10}}(?:[ ・]{_KATAKANA}{{2,10}}){{0,2}}")
_HANGUL_NAME = compile_lazily(
    rf"{_HANGUL} ?{_HANGUL}{{1,3}}?(?=입니다|이고|이에요|예요|이며|인데|이?라고|님|씨|(?!{_HANGUL}))"
)
_ABUGIDA_NAME = compile_lazily(rf"({_ABUGIDA_WORD}) ?")
_BEFORE_JAPANESE_SUFFIX = compile_lazily(
    rf"(?:{_HAN}{{1,4}} ?(?:{_HAN}{{1,3}}|{_KATAKANA}{{2,5}})?|{_KATAKANA_NAME.pattern}|"
    rf"(?P<kana>{_HAN}{{2,3}} ?[ぁ-ゖ]{{2,3}}))[ 」]?\Z"
)
_BEFORE_KOREAN_SUFFIX = compile_lazily(rf"(?<!{_HANGUL})({_HANGUL}{{2,4}}?)(?: ?고객| ?회원|이)? ?\Z")
_BEFORE_TURKISH_SUFFIX = compile_lazily(r"\b([A-ZÇĞİÖŞÜ]\w+) \Z")
_WHOLE_NAME = compile_lazily(
    rf"(?:{_HAN}|[ぁ-ヺー]|{_HANGUL}|[ ・·]){{2,14}}|{_ABUGIDA_WORD}(?: {_ABUGIDA_WORD}){{0,4}}"
)
# The second character of most Japanese surnames is one of these.
_JAPANESE_SURNAME = compile_lazily(
    rf"{_HAN}{{1,2}}[田藤山川村本木野井島嶋崎原沢澤谷橋林森岡口内辺邊部瀬松浦尾上下中西坂池塚宮永倉戸保]"
)
_NOT_NAME = compile_lazily(
    r"客|皆|担当|本人|奥|各位|仕|同|模|多|御[中社担礼客注利]|疲|苦労|会社|店|業者|配送|注文|以[上下内]|[理送認荷達用生]中"
    r"|日本|国内|全部|内部|一部"
    r"|母|父|兄|姉|息子|娘|子供|公司|银行|订单|会员|用户|고객|회원|선생|사장|기사|담당|손님|부모|상담|주문"
    r"|배송|정상|문의|정보|이상"
    r"|이용|이름|오류|한국|안내|신청|진행|최신|고장|문제|정도|전화|이후|이전|오전|오후|이번|이미|서울|주소"
    r"|손상|성공|조회|최대|최소|[원중]$"
)
_CHINESE_FUNCTION_CHARACTERS = "的了是在和与我你他她们请想要说已就也都吗呢吧给把从电手身订住"
_ABUGIDA_FUNCTION_WORDS = frozenset(
    "है हैं हूँ हूं और मेरा मेरी मेरे जी का की के को से من في انا و على رقم ورقم اريد واريد وانا لدي عندي".split()  # noqa: SIM905
)
_MORE_SURNAMES = frozenset(
    "欧歐司诸諸皇慕令변염여추도소석선설마길연위표명기반왕금옥육인맹제모탁국편용예봉경"
    "곽구권남노류문민배백성손송신심안양엄오우유윤임장전정조주지진차채천최하한함허현홍황공방강고"
)
_KOREAN_COMPOUND_SURNAMES = ("남궁", "황보", "제갈", "선우", "독고", "사공", "서문")
_CHINESE_COMPOUND_SURNAMES = ("欧阳", "歐陽", "司马", "司徒", "诸葛", "諸葛", "皇甫", "慕容", "令狐")
# As in a delivery request: a name between punctuation marks, and then a mobile number.
_NAME_BEFORE_NUMBER = compile_lazily(
    rf"(?<![^\s:,、。])({_HAN}{{2,4}}|{_HANGUL}{{3}})[ ,、/]{{1,3}}(?=(?:1[3-9][0-9]|010)[0-9 -]{{8}})"
)
_EXPLICIT_SUFFIXES = ("と申します", "といいます", "と言います", "様", "さま", "さん", "殿")
_CHINESE_SUFFIXES = ("先生", "女士", "小姐", "太太")


def _has_surname(name: str) -> bool:
    surnames = load_names()[1]
    return (
        name[:1] in surnames
        or name[:2] in surnames
        or name[:1] in _MORE_SURNAMES
        or name.startswith(_KOREAN_COMPOUND_SURNAMES)
    )


def _has_japanese_surname(name: str) -> bool:
    surnames = load_names()[1]
    return name[:2] in surnames or name[:3] in surnames or bool(_JAPANESE_SURNAME.match(name))


def match_caseless_name(text: str, offset: int, *, is_announced: bool) -> Span | None:
    """Return the name at `offset`. Unless `is_announced`, it must start with a known name."""
    end = offset
    if match := _HAN_NAME.match(text, offset):
        name = match[0]
        if (
            _KANA.search(text, max(offset - 30, 0), offset + 30)
            or " " in name[:4]
            or _JAPANESE_SURNAME.match(name)
        ):
            name = re.sub(r"[様殿].*| (?:電話|住所|生年).*", "", name)
            end += len(name) if is_announced or _has_japanese_surname(name) else 0
        elif is_announced or _has_surname(name):
            length = 4 if name[:2] in load_names()[1] else 3
            trimmed = name[0] + re.split(f"[ {_CHINESE_FUNCTION_CHARACTERS}]|先生|女士|小姐", name[1:])[0]
            if is_announced or len(trimmed) <= length:
                end += len(trimmed if len(trimmed) == len(name) <= 4 else trimmed[:length])
    elif match := _KATAKANA_NAME.match(text, offset):
        end = match.end() if is_announced else offset
    elif match := _HANGUL_NAME.match(text, offset):
        end = match.end() if _has_surname(match[0]) and (is_announced or len(match[0]) == 3) else offset
    else:
        for index in range(4):
            word = _ABUGIDA_NAME.match(text, end + bool(index))
            if not word or fold(word[1]) in _ABUGIDA_FUNCTION_WORDS:
                break
            if not (
                look_up_word(word[1]).is_name or (word[1].startswith(("ال", "بن", "عبد")) and index)
            ) and not (is_announced and index < 2):
                break
            end = word.end(1)
    if end - offset < 2 or _NOT_NAME.search(text[offset:end]):
        return None
    return Span(offset, end, "name", is_announced)


def find_names_before_suffix(scanned: ScannedText, cue: Cue) -> Iterator[Span]:
    """Yield the name before an honorific or a copula, as in 山田様 and 김민준입니다."""
    text = scanned.text
    suffix, window_start = text[cue.start : cue.end], max(cue.start - 24, 0)
    start = end = cue.start
    if suffix in _CHINESE_SUFFIXES:
        for length in (3, 2, 1):
            name = text[max(end - length, 0) : end]
            if (
                re.fullmatch(f"{_HAN}+", name)
                and _has_surname(name)
                and not set(name) & set(_CHINESE_FUNCTION_CHARACTERS)
            ):
                start = end - len(name)
                break
    elif suffix in _EXPLICIT_SUFFIXES or suffix == "です":
        if match := _BEFORE_JAPANESE_SUFFIX.search(text, window_start, cue.start):
            name = match[0].rstrip(" 」")
            is_explicit = suffix != "です" and not match["kana"]
            if is_explicit or (
                _has_japanese_surname(name)
                and not (match["kana"] and re.search("[のがはをにでか]", name[2:3]))
            ):
                start, end = match.start(), match.start() + len(name)
    elif suffix[0].isascii():
        if match := _BEFORE_TURKISH_SUFFIX.search(text, window_start, cue.start):
            start, end = match.span(1)
    elif match := _BEFORE_KOREAN_SUFFIX.search(text, window_start, cue.start):
        name, (given_names, _) = match[1], load_names()
        is_honorific = suffix in ("님", "씨", "라고 합니다")
        if (
            (len(name) == 4 and name[:2] in _KOREAN_COMPOUND_SURNAMES)
            or (is_honorific and (name in given_names or (len(name) == 3 and _has_surname(name))))
            or (len(name) == 3 and _has_surname(name) and _is_korean_given_name(name[1:]))
        ):
            start, end = match.span(1)
    if start < end and not _NOT_NAME.search(text[start:end]):
        yield Span(start, end, "name", False)


def find_names_before_number(text: str) -> Iterator[Span]:
    for match in _NAME_BEFORE_NUMBER.finditer(text):
        if is_caseless_name(match[1], is_announced=False) and not re.search(
            "电话|電話|手机|联系|号", match[1]
        ):
            yield Span(*match.span(1), "name", False)


def is_caseless_answer(answer: str) -> bool:
    """Whether the whole of `answer`, to a question about a name, is one."""
    is_spaced_japanese = re.fullmatch(
        rf"{_HAN}{{1,4}} (?:{_HAN}|[ぁ-ヺ]){{1,4}}|{_KATAKANA}{{2,6}}[ ・]{_KATAKANA}{{2,6}}", answer
    )
    return is_caseless_name(
        answer,
        is_announced=bool(is_spaced_japanese)
        or (
            len(answer) <= 4
            and _has_surname(answer)
            and not _KANA.search(answer)
            and answer[-1] not in "요네다"
        ),
    )


def _is_korean_given_name(name: str) -> bool:
    """Given names combine a small set of syllables."""
    return all(syllable in _KOREAN_SYLLABLES for syllable in name)


_KOREAN_SYLLABLES = (
    "가강건경광규근기나남다대도동라란래리린명미민범병보빈상서석선섭성세소솔수숙순슬승시식아안양연열영예오옥완용우욱운웅원유윤율은"
    "의인일자재정종주준중지진찬창채철춘태하한해혁현형혜호홍화환효후훈희늘람름별"
)


def is_caseless_name(value: str, *, is_announced: bool) -> bool:
    if not _WHOLE_NAME.fullmatch(value) or _NOT_NAME.search(value.removesuffix("원")):
        return False
    if is_announced:
        return True
    if re.match(_ABUGIDA_WORD, value):
        return look_up_word(value.split()[0]).is_given_name
    if re.match(_HANGUL, value):
        return len(value) <= 4 and _has_surname(value) and _is_korean_given_name(value[-2:])
    surname_length = 2 if value.startswith(_CHINESE_COMPOUND_SURNAMES) else 1
    return (len(value) <= surname_length + 2 and _has_surname(value)) or (
        len(value) <= 7 and _has_japanese_surname(value)
    )


def split_caseless_name(name: str) -> list[str]:
    """Return the surname and given name of an unspaced name, where they are long enough to search for."""
    if not re.fullmatch(f"(?:{_HAN}|{_HANGUL}|[ぁ-ゖ]){{3,6}}", name):
        return []
    if len(name) == 3 and not _has_japanese_surname(name):
        return [name[1:]]
    length = (
        3 if len(name) > 4 and name[:2] not in load_names()[1] and _has_japanese_surname(name[1:3]) else 2
    )
    return [part for part in (name[:length], name[length:]) if len(part) > 1]
