"""OFD, slides and scans."""

import io
import random
import zipfile
from types import SimpleNamespace

import pytest

from streamclf import ExtractionError, extract
from streamclf.documents import Extractor, Limits, process
from tests.support import expected, samples
from tests.support.needs import shared
from tests.support.samples import ofd_lines, shape

NOTICE = "关于举办全市足球联赛的通知"


def outcome(data, extract=extract):
    try:
        return {"text": extract(data)}
    except ExtractionError as error:
        return {"reason": error.reason}


@pytest.mark.parametrize("with_ocr", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_shared_files(with_ocr):
    folder = shared("inputs/documents")
    if with_ocr:
        expected.need_ocr()
    with Extractor(Limits(ocr=with_ocr)) as extractor:
        for case in expected.cases(folder, with_ocr):
            found = outcome((folder / case["file"]).read_bytes(), extractor.extract)
            assert expected.faults(case, **found) == [], case["file"]


def test_ofd_reads_a_template_once_and_joins_characters():
    letters = "".join(
        f'<TextObject Boundary="{n} 50 1 5" Size="5"><TextCode Y="5">{letter}</TextCode></TextObject>'
        for n, letter in enumerate("word")
    )
    use = '<Template TemplateID="7"/>'
    group = f'<CompositeGraphicUnit ID="8">{ofd_lines("group")}</CompositeGraphicUnit>'
    data = samples.ofd_of(
        [use + letters, use + ofd_lines("two") + '<CompositeObject ResourceID="8"/>'],
        '<TemplatePage ID="7" BaseLoc="/Doc_0/T.xml"/><DocumentRes>Res.xml</DocumentRes>',
        **{"T.xml": ofd_lines("head"), "Res.xml": group},
    )
    assert extract(data) == "head\nword\ntwo\ngroup"


def test_slides_come_in_order_with_groups_tables_and_notes():
    first = f"<grpSp><grpSp>{shape('组')}</grpSp></grpSp><a:tbl><a:tc>{shape('表')}</a:tc></a:tbl>"
    data = samples.pptx_of(
        [first, shape("末")],
        notesSlide=shape("注") + "<a:p><a:fld><a:t>1</a:t></a:fld></a:p>",
        chart="<strCache><pt><v>图</v></pt></strCache>",
        slideLayout=shape("单击此处添加标题"),
    )
    assert extract(data).split() == ["组", "表", "注", "图", "末"]


def scanned_ofd(picture):
    page = '<ImageObject ResourceID="5" Boundary="0 0 210 297"/>' + ofd_lines("收文")
    media = '<MultiMedia ID="5"><MediaFile>a.png</MediaFile></MultiMedia>'
    return samples.ofd_of(
        [page], "<DocumentRes>Res.xml</DocumentRes>", **{"Res.xml": media, "a.png": picture}
    )


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "unsupported"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "unsupported"),
        (scanned_ofd(b""), "no_text"),
        (samples.pdf("\ue001\ue002\ue003 1"), "no_text"),
    ],
    ids=["png", "jpeg", "ofd", "fonts"],
)
def test_without_the_extra_the_message_says_how_to_get_it(data, reason, monkeypatch):
    # With None in sys.modules, Python finds no such package.
    monkeypatch.setattr(process, "_PROGRAM", "import sys; sys.modules['rapidocr'] = None;" + process._PROGRAM)
    with (
        Extractor() as extractor,
        pytest.raises(ExtractionError, match=r"pip install 'streamclf\[ocr\]'") as caught,
    ):
        extractor.extract(data)
    assert caught.value.reason == reason


@pytest.mark.slow
def test_scans_in_each_wrapping():
    expected.need_ocr()
    with Extractor() as extractor:
        for data, text in [
            (scanned_ofd(samples.scan(NOTICE)), "收文" + NOTICE),
            (samples.mail("见附件。", samples.scan(NOTICE, "JPEG")), "见附件。" + NOTICE),
            (samples.scanned_pdf([NOTICE, "第二页的正文"], "TIFF"), NOTICE + "第二页的正文"),
        ]:
            assert extractor.without_ocr(data) is None
            assert expected.squeezed(extractor.extract(data)) == text


@pytest.mark.slow
def test_a_scans_limits():
    expected.need_ocr()
    with Extractor(Limits(ocr_pages=2, pixels=10**6)) as extractor:
        for data in (samples.scanned_pdf([NOTICE] * 3), samples.scan(NOTICE, size=(1001, 1000))):
            assert outcome(data, extractor.extract) == {"reason": "too_large"}


@pytest.mark.slow
def test_each_scanned_page_has_the_whole_time_limit(monkeypatch):
    expected.need_ocr()
    # By this clock each reply takes most of the limit.
    now, receive = [0.0], process.ParserProcess._receive

    def slowly(self):
        status, body = receive(self)
        now[0] += 20 * (status == b"page")
        return status, body

    monkeypatch.setattr(process.ParserProcess, "_receive", slowly)
    monkeypatch.setattr(process, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with Extractor() as extractor:
        assert extractor.extract(samples.scanned_pdf([NOTICE] * 3)).count(NOTICE) == 3


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP"])
def test_a_cut_off_picture(kind):
    expected.need_ocr()
    data = samples.scan(NOTICE, kind)
    assert outcome(data[: len(data) // 2]) == {"reason": "corrupt"}


@pytest.mark.parametrize("build", [samples.ofd, samples.pptx, samples.xlsx])
def test_damage_inside_a_sound_archive(build):
    with zipfile.ZipFile(io.BytesIO(build(NOTICE))) as package:
        whole = {name: package.read(name) for name in package.namelist()}
    chance = random.Random(0)
    for _ in range(200):
        name = chance.choice(sorted(whole))
        damaged = bytearray(whole[name])
        damaged[chance.randrange(len(damaged))] = chance.choice(b'9a/."< ')
        try:
            assert extract(samples.archive(whole | {name: bytes(damaged)})).strip()
        except ExtractionError as error:
            assert error.reason in ("corrupt", "no_text", "unsupported") and "died" not in str(error)
