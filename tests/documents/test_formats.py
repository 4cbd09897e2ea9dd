import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf import ExtractionError, extract
from tests.support import expected, samples
from tests.support.needs import shared
from tests.support.samples import FORMATS, W, paragraphs

TEXT = "国足今晚迎战日本队。\nThe <match> & its 𠮷 café\nབོད་ཀྱི་སློབ་གྲྭ་ཆེན་མོ།"
CHINESE = "今年以来，全市各级部门认真落实防汛责任。"


def words(data):
    return extract(data).split()


@pytest.mark.parametrize("case", expected.cases() or [None], ids=lambda case: case and case["file"])
def test_public_document(case):
    data = (shared("documents") / case["file"]).read_bytes()
    try:
        assert expected.faults(case, text=extract(data)) == []
    except ExtractionError as error:
        assert expected.faults(case, reason=error.reason) == []


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_text(name):
    assert extract(FORMATS[name](TEXT)) == TEXT


@pytest.mark.parametrize("name", ["doc", "docx", "rtf", "odt", "html", "mhtml", "word_xml"])
@given(st.text(st.characters(categories=["L", "N", "P", "Sm"]), min_size=1))
def test_any_writing_survives(name, text):
    text = CHINESE + text
    assert extract(FORMATS[name](text)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CHINESE, name) for name in ("utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le")),
        *((TEXT, name) for name in ("gb18030", "utf-16", "utf-16-le", "utf-16-be")),
        ("股市今日大涨", "gbk"),
        ("축구 대표팀이 경기에서 이겼다", "cp949"),
        *(("株価が上がり、為替は円高に進んだ", name) for name in ("cp932", "euc_jp", "iso2022_jp")),
        ("Центральный банк снизил ставку", "cp1251"),
        ("股市", "utf-16"),
        ("颱風將於週末登陸臺灣", "big5"),
        ("བོད་ཀྱི་སློབ་གྲྭ་ཆེན་མོ།", "gb18030"),
        ("ལོ་2024ཡི་གསར་འགྱུར།", "gb18030"),
        ("I can’t pay €5 at the café", "cp1252"),
        pytest.param("Why has my new card not arrived yet?\n" * 100 + CHINESE, "gbk", id="after much ASCII"),
    ],
)
def test_text_in_each_encoding(text, encoding):
    assert extract(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        "<<红楼梦>>新版开播",
        "[视频]国足获胜",
        "{快讯}股市大涨",
        "%50 off today",
        "\n  indented",
        "From: a reader\nGood paper.",
        "2024\nYear: good\n\nMore",
        "a \x1b[1mbold\x1b(B word",
        "PK之后谁赢了",
        "BMW 发布新车",
        "a stray \x08 in scraped text",
        "a PDF starts with %PDF-1.4",
    ],
)
def test_text_that_starts_like_a_file_is_text(text):
    assert extract(text.encode()) == text


def test_docx_takes_every_story_once():
    box = f"<w:txbxContent>{paragraphs('框')}</w:txbxContent>"
    body = (
        f"<w:tbl><w:tr><w:tc>{paragraphs('甲')}</w:tc><w:tc>{paragraphs('乙')}</w:tc></w:tr></w:tbl>"
        f'<w:p><m:AlternateContent xmlns:m="urn:m"><m:Choice>{box}</m:Choice><m:Fallback>{box}</m:Fallback>'
        "</m:AlternateContent></w:p>"
    )
    parts = {role: f"<w:x {W}>{paragraphs(role)}</w:x>" for role in ("header", "footnotes", "comments")}
    data = samples.docx_of(body, **parts, aFChunk=samples.html("嵌入"))
    assert words(data) == ["甲", "乙", "框", "header", "footnotes", "嵌入"]


def test_docx_leaves_out_revisions_field_codes_and_pronunciation():
    def run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    begin, separate, end = (f'<w:fldChar w:fldCharType="{kind}"/>' for kind in ("begin", "separate", "end"))
    body = (
        f"<w:p><w:del><w:r><w:delText>删</w:delText></w:r></w:del><w:moveFrom>{run('移')}</w:moveFrom>"
        f"<w:ins>{run('一')}</w:ins>{begin}<w:instrText>IF </w:instrText>{begin}{separate}{run('内')}{end}"
        f"{separate}{run('二')}{end}<w:ruby><w:rt>{run('san')}</w:rt><w:rubyBase>{run('三')}</w:rubyBase>"
        "</w:ruby></w:p>"
    )
    assert extract(samples.docx_of(body)) == "一二三"


def test_doc_keeps_the_text_under_ruby():
    assert extract(samples.doc("学\x13 EQ \\* jc2 \\o\\ad(\\s\\up 9(xi),习)\x15")).split() == ["学", "习"]


def test_odt_takes_headers_and_leaves_out_revisions():
    body = (
        "<text:tracked-changes><text:p>删</text:p></text:tracked-changes><text:p>a<text:s/>b"
        "<text:ruby><text:ruby-base>字</text:ruby-base><text:ruby-text>zi</text:ruby-text></text:ruby>"
        "<text:note><text:note-citation>1</text:note-citation><text:p>注</text:p></text:note>尾</text:p>"
    )
    styles = f"<s {samples.ODF}><office:master-styles><text:p>眉</text:p></office:master-styles></s>"
    assert words(samples.odt_of(body, **{"styles.xml": styles})) == ["a", "b字", "注", "尾", "眉"]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"{\f1 \'d6\'d0\'ce" + "\r\n" + r"\'c4}", "中文"),
        (r"{\f2 \'a4\'a4\'a4\'e5}", "中文"),
        (r"{\f0 caf\'e9s \'d6\'d0}".replace(" \\'d6", "}{ \\'d6"), "cafés 中"),
        (r"{\uc2\u20013\'d6\'d0\u25991\'ce\'c4 x}", "中文 x"),
        (r"a{\deleted b}c\deleted d\plain e", "ace"),
        (r'{\field{\*\fldinst HYPERLINK "x"}{\fldrslt link}}', "link"),
        (r"{\field{\*\fldinst EQ \\o\\ad(\\s\\up 9(zi),\u23383?)}{\fldrslt}}", "字"),
        (r"{\header h}a{\*\footnote f}b", "h a f b"),
        (r"{\shp{\*\shpinst{\sp{\sn n}{\sv v}}{\shptxt box}}{\shprslt box}}", "box"),
        (r"a{\pict\bin3 }}}}b{\*\unknown {c}}\{\\\}", "ab{\\}"),
        (r"{\upr{?}{\*\ud{\u23383?}}}", "字"),
    ],
)
def test_rtf(body, text):
    fonts = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset134 Song;}{\f2\fcharset136 Ming;}}"
    assert words((r"{\rtf1\ansi\ansicpg936" + fonts + body + "}").encode()) == text.split()


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>a<b>b</b><p>c<br>d", "ab\nc\nd"),
        ("<!DOCTYPE html><html><title>t</title><style>x</style><script>y</script><p>a</p>", "t\na"),
        ("<div>中\n文<del>删</del><ruby>字<rt>zi</rt></ruby>&amp;&#20013;</div>", "中文字&中"),
        ("<html><body><table><tr><td>a<td>b</table></body></html><p>c", "a\nb\nc"),
        ('<html><meta charset="gb2312"><p>已转成UTF-8\x08的页面</p></html>', "已转成UTF-8\x08的页面"),
        ("<div>" * 300 + "deep", "deep"),
    ],
)
def test_html(page, text):
    assert extract(page.encode()) == text


@pytest.mark.parametrize("encoding", ["gbk", "gb18030", "utf-16"])
def test_html_in_other_encodings(encoding):
    assert extract(samples.html(CHINESE, encoding)) == CHINESE


def test_html_may_use_more_than_the_encoding_that_it_declares():
    page = samples.html(CHINESE + "朱镕基", "gbk").replace(b"gbk", b"gb2312")
    assert extract(page) == CHINESE + "朱镕基"


def test_a_wikis_export_to_word():
    assert extract(b"Date: Mon, 1 Jan 2024\r\nSubject: Exported\r\n" + samples.mhtml(TEXT)) == TEXT


def test_flat_opc():
    document = f"<w:document {W}><w:body>{paragraphs(TEXT)}</w:body></w:document>"
    part = f"<pkg:part><pkg:xmlData>{document}</pkg:xmlData>"
    assert extract(f'<pkg:package xmlns:pkg="urn:p">{part}</pkg:part></pkg:package>'.encode()) == TEXT


def test_word_xml_in_utf16():
    text = samples.word_xml(TEXT).decode().replace('"1.0"', '"1.0" encoding="UTF-16"')
    assert extract(text.encode("utf-16")) == TEXT


def test_xml_entities_are_not_fetched(tmp_path):
    (tmp_path / "private").write_text("secret")
    doctype = f'?><!DOCTYPE w [<!ENTITY e SYSTEM "file://{tmp_path}/private">]>'.encode()
    data = samples.word_xml("open HERE").replace(b"?>", doctype).replace(b"HERE", b"&e;")
    assert extract(data) == "open"


@pytest.mark.parametrize("width", [3, 7, 11])
def test_a_pdfs_line_breaks_do_not_split_chinese(width):
    text = "全市共投入资金3500万元,修复了沿河两岸的排水设施"
    lines = re.findall(rf".{{1,{width}}}\d*,?", text)
    assert extract(samples.pdf("\n".join(lines))) == text


def test_a_pdfs_radicals_and_letter_spacing_are_undone():
    assert extract(samples.pdf("⼈⺠的意⻅。\n关 于 防 汛 的 通 知")) == "人民的意见。\n关于防汛的通知"


def test_a_pdf_that_embeds_no_font_and_places_each_character():
    content = "".join(f"BT /F 10 Tf {10 * n} 9 Td <{ord(c):x}> Tj ET " for n, c in enumerate(CHINESE))
    data = samples.pdf_of(
        [
            b"<</Type/Catalog/Pages 2 0 R>>",
            b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
            b"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
            samples.pdf_stream(content.encode()),
            b"<</Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Subtype"
            b"/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)>>>>]>>",
        ]
    )
    assert extract(data) == CHINESE


def test_a_pdf_may_have_debris_round_it():
    assert extract(b"HTTP debris\r\n" + samples.pdf(CHINESE) + b"\0" * 100) == CHINESE
