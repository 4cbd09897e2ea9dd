"""Small documents of each format, built from a text. A line of the text is a paragraph."""

import io
import quopri
import struct
import zipfile
import zlib
from email.message import EmailMessage
from pathlib import Path
from xml.sax.saxutils import escape

from tests.support.needs import need

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "style")
)


def archive(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as package:
        for name, content in members.items():
            package.writestr(
                zipfile.ZipInfo(name), content, 0 if name == "mimetype" else zipfile.ZIP_DEFLATED
            )
    return out.getvalue()


def paragraphs(text):
    return "".join(
        f'<w:p><w:r><w:t xml:space="preserve">{escape(line)}</w:t></w:r></w:p>' for line in text.split("\n")
    )


def _links(links):
    body = "".join(
        f'<Relationship Id="r{n}" Type="{RELATIONSHIPS}/{role}" Target="{target}"/>'
        for n, (role, target) in enumerate(links)
    )
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{body}'
        "</Relationships>"
    )


def docx_of(body, **parts):
    """A DOCX round this body XML. Each keyword is a related part's role and its content."""
    kind = "application/vnd.openxmlformats-"
    return archive(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
            f'<Default Extension="rels" ContentType="{kind}package.relationships+xml"/>'
            '<Override PartName="/word/document.xml" '
            f'ContentType="{kind}officedocument.wordprocessingml.document.main+xml"/></Types>',
            "_rels/.rels": _links([("officeDocument", "word/document.xml")]),
            "word/document.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": _links((role, f"{role}.xml") for role in parts),
            **{f"word/{role}.xml": content for role, content in parts.items()},
        }
    )


def docx(text):
    return docx_of(paragraphs(text))


def word_xml(text):
    return (
        '<?xml version="1.0"?><w:wordDocument xmlns:w="http://schemas.microsoft.com/office/word/2003/wordml">'
        f"<w:body>{paragraphs(text)}</w:body></w:wordDocument>"
    ).encode()


def odt_of(body, kind="text", **members):
    return archive(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {ODF}><office:body>"
            f"<office:{kind}>{body}</office:{kind}></office:body></office:document-content>",
            **members,
        }
    )


def odt(text):
    return odt_of("".join(f"<text:p>{escape(line)}</text:p>" for line in text.split("\n")))


def rtf(text):
    units = struct.iter_unpack("<h", text.encode("utf-16-le"))
    body = "".join(r"\par " if unit == 10 else rf"\u{unit}?" for (unit,) in units)
    return (r"{\rtf1\ansi{\fonttbl{\f0\fcharset0 Arial;}}" + body + "}").encode()


def html(text, encoding="utf-8"):
    body = "".join(f"<p>{escape(line)}</p>" for line in text.split("\n"))
    return f'<html><head><meta charset="{encoding}"></head><body>{body}</body></html>'.encode(encoding)


def mhtml(text):
    return (
        b'MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary="part"\r\n\r\n--part\r\n'
        b'Content-Transfer-Encoding: quoted-printable\r\nContent-Type: text/html; charset="gb18030"\r\n\r\n'
        + quopri.encodestring(html(text, "gb18030"))
        + b"\r\n--part--\r\n"
    )


def pdf_of(objects):
    """A PDF of these objects, numbered from 1. The first is the catalogue."""
    out, offsets = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(out))
        out += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    table = b"".join(b"%010d 00000 n \n" % offset for offset in offsets)
    size = len(objects) + 1
    end = b"xref\n0 %d\n0000000000 65535 f \n%btrailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(out + end % (size, table, size, len(out)))


def pdf_stream(content, entries=b""):
    return b"<</Length %d%b>>\nstream\n%b\nendstream" % (len(content), entries, content)


def pdf(text, padding=b"", pages=1):
    """`padding` rides along as an unused object, to make a big file. Every page shows the whole text."""
    codes = {character: code for code, character in enumerate(sorted(set(text + " ")), 1)}
    mapping = "".join(
        f"1 beginbfchar <{code:04x}> <{character.encode('utf-16-be').hex()}> endbfchar\n"
        for character, code in codes.items()
    )
    # The font has no outlines, and a reader drops a line of one empty glyph: hence the space.
    lines = ("".join(f"{codes[character]:04x}" for character in line + " ") for line in text.split("\n"))
    content = "BT /F 10 Tf 14 TL 20 800 Td " + " ".join(f"<{line}> Tj T*" for line in lines) + " ET"
    kids = b" ".join(b"%d 0 R" % (7 + page) for page in range(pages))
    return pdf_of(
        [
            b"<</Type/Catalog/Pages 2 0 R>>",
            b"<</Type/Pages/Kids[%b]/Count %d/MediaBox[0 0 595 842]/Resources<</Font<</F 4 0 R>>>>>>"
            % (kids, pages),
            pdf_stream(zlib.compress(content.encode()), b"/Filter/FlateDecode"),
            b"<</Type/Font/Subtype/Type0/BaseFont/Sample/Encoding/Identity-H/ToUnicode 5 0 R/DescendantFonts"
            b"[<</Type/Font/Subtype/CIDFontType2/BaseFont/Sample/DW 1000"
            b"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>",
            pdf_stream(
                f"begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange\n{mapping}endcmap".encode()
            ),
            pdf_stream(padding),
            *[b"<</Type/Page/Parent 2 0 R/Contents 3 0 R>>"] * pages,
        ]
    )


def compound(streams):
    """An OLE compound file of up to three streams and about 60 KB."""
    end, free = -2, -1
    table, body, entries = [-3, end], b"", []

    def entry(name, kind, right, child, start, size):
        title = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", title, len(title), kind, 1, free, right, child, start, size)

    names = sorted(streams, key=lambda name: (len(name), name.upper()))
    for number, name in enumerate(names, 1):
        # From 4,096 bytes on, a stream needs no mini table.
        content = streams[name].ljust(max(4096, -(-len(streams[name]) // 512) * 512), b"\0")
        start = len(table)
        table += [*range(start + 1, start + len(content) // 512), end]
        entries.append(entry(name, 2, number + 1 if number < len(names) else free, free, start, len(content)))
        body += content
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x9i109i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0, *[free] * 108
    )
    directory = entry("Root Entry", 5, free, 1, end, 0) + b"".join(entries)
    sectors = struct.pack("<128i", *table, *[free] * (128 - len(table)))
    return header + sectors + directory.ljust(512, b"\0") + body


def doc(text, encrypted=False):
    """A Word 97 file: the information block, then the text as one UTF-16 piece."""
    characters = (text.replace("\n", "\r") + "\r").encode("utf-16-le")
    count, start = len(characters) // 2, 1024
    pieces = struct.pack("<BIIIHIH", 2, 16, 0, count, 0, start, 0)
    block = bytearray(start)
    struct.pack_into("<HH6xHH", block, 0, 0xA5EC, 0xC1, 0x1204 | (0x100 if encrypted else 0), 0xBF)
    struct.pack_into("<IIH28xH", block, 24, start, start + len(characters), 14, 22)
    struct.pack_into("<I", block, 76, count)
    struct.pack_into("<H", block, 152, 93)
    struct.pack_into("<II", block, 418, 0, len(pieces))
    return compound({"WordDocument": bytes(block) + characters, "1Table": pieces})


def mail(text, *files, subject="", name="file"):
    message = EmailMessage()
    message["MIME-Version"], message["From"], message["Subject"] = "1.0", "office@example.com", subject
    message.set_content(text, charset="gb18030", cte="base64")
    message.make_mixed(boundary=f"part{len(text)}-{sum(map(len, files))}")
    for data in files:
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def ofd_lines(text, top=0):
    return "".join(
        f'<TextObject Boundary="0 {top + 7 * n} 200 7" Size="5"><TextCode Y="5">{escape(line)}</TextCode>'
        "</TextObject>"
        for n, line in enumerate(text.split("\n"))
    )


def ofd_of(pages, common="", **members):
    """Each page is its XML. The members go into the document's folder, and are XML unless bytes."""
    listed = "".join(f'<Page BaseLoc="Pages/{n}.xml"/>' for n in range(len(pages)))
    parts = {f"Pages/{n}.xml": page for n, page in enumerate(pages)} | members
    parts["Document.xml"] = f"<CommonData>{common}</CommonData><Pages>{listed}</Pages>"
    wrap = '<Root xmlns="http://www.ofdspec.org/2016">{}</Root>'.format
    return archive(
        {"OFD.xml": wrap("<DocBody><DocRoot>/Doc_0/Document.xml</DocRoot></DocBody>")}
        | {f"Doc_0/{name}": part if isinstance(part, bytes) else wrap(part) for name, part in parts.items()}
    )


def ofd(text):
    return ofd_of([f"<Content><Layer>{ofd_lines(text)}</Layer></Content>"])


def shape(text):
    lines = "".join(f"<a:p><a:r><a:t>{escape(line)}</a:t></a:r></a:p>" for line in text.split("\n"))
    return f"<sp><txBody>{lines}</txBody></sp>"


def pptx_of(slides, **parts):
    """Slides are stored last first. Each keyword is the role and content of a part of the first slide."""
    wrap = f'<sld xmlns="urn:p" xmlns:a="urn:a" xmlns:r="{RELATIONSHIPS}">{{}}</sld>'.format
    order = "".join(f'<sldId id="{n}" r:id="r{n}"/>' for n in reversed(range(len(slides))))
    return archive(
        {
            "_rels/.rels": _links([("officeDocument", "ppt/presentation.xml")]),
            "ppt/presentation.xml": wrap(f"<sldIdLst>{order}</sldIdLst>"),
            "ppt/_rels/presentation.xml.rels": _links(("slide", f"s/{n}.xml") for n in range(len(slides))),
            f"ppt/s/_rels/{len(slides) - 1}.xml.rels": _links((role, f"../{role}.xml") for role in parts),
            **{f"ppt/s/{n}.xml": wrap(slide) for n, slide in enumerate(reversed(slides))},
            **{f"ppt/{role}.xml": wrap(content) for role, content in parts.items()},
        }
    )


def pptx(text):
    return pptx_of([shape(text)])


def xlsx(text):
    import openpyxl

    book, out = openpyxl.Workbook(), io.BytesIO()
    for line in text.split("\n"):
        book.active.append([line])
    book.save(out)
    return out.getvalue()


def scan(text, kind="PNG", size=None):
    """A picture of these lines."""
    from PIL import Image, ImageDraw, ImageFont

    font = "/usr/share/fonts/opentype/noto/NotoSerifCJK-Regular.ttc"
    need(Path(font).exists(), "needs the package fonts-noto-cjk")
    picture = Image.new("L", size or (900, 700 + 40 * text.count("\n")), "white")
    ImageDraw.Draw(picture).text((60, 60), text, font=ImageFont.truetype(font, 26, index=2), spacing=12)
    picture.save(out := io.BytesIO(), kind)
    return out.getvalue()


def scanned_pdf(texts, kind="PDF"):
    """A page a text. The kind may also be TIFF."""
    from PIL import Image

    first, *rest = (Image.open(io.BytesIO(scan(text))) for text in texts)
    first.save(out := io.BytesIO(), kind, save_all=True, append_images=rest)
    return out.getvalue()


FORMATS = {
    build.__name__: build
    for build in (doc, docx, pdf, rtf, odt, html, mhtml, word_xml, mail, ofd, pptx, xlsx)
}


def slow_pdf():
    """A valid file of 200 KB that keeps a parser busy for minutes: long pages, thousands of them."""
    return pdf("\n".join(["字"] * 100_000), pages=3000)


def bomb(megabytes):
    """A small DOCX whose text unpacks to this size."""
    out = io.BytesIO()
    with (
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open("word/document.xml", "w") as part,
    ):
        part.write(f"<w:document {W}><w:body>".encode())
        for _ in range(megabytes):
            part.write(b"<w:p/>" * (2**20 // 6 + 1))
        part.write(b"</w:body></w:document>")
    return out.getvalue()
