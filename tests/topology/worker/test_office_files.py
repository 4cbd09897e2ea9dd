"""Mail, OFD, slides, workbooks and scans through a real worker."""

from tests.support import expected, samples
from tests.support.needs import shared
from tests.support.news import news_model

SPORT = "球队赢得联赛冠军"


def answers(topology, files, **settings):
    """For each file, in order, its text or its reason. A file that was answered twice would show."""
    topology.client.models.publish(news_model())
    topology.start("worker", include_text=True, extract_seconds=120, **settings)
    for number, data in enumerate(files):
        topology.produce("documents", data, key=str(number), partition=0)
    topology.until(lambda: len(topology.results() + topology.dead_letters()) >= len(files), "every file")
    found = [(int(result["id"]), {"text": result["text"]}) for result in topology.results()]
    found += [(int(each["key"]), {"reason": each["streamclf.reason"]}) for each in topology.dead_letters()]
    return [outcome for _, outcome in sorted(found, key=lambda pair: pair[0])]


def test_the_shared_files(apache_kafka, topology):
    folder = shared("inputs/documents")
    cases = expected.cases(folder)
    found = answers(topology, [(folder / case["file"]).read_bytes() for case in cases])
    faults = [expected.faults(case, **each) for case, each in zip(cases, found, strict=True)]
    assert faults == [[]] * len(cases)


def test_a_bad_file_is_one_dead_letter_between_two_results(apache_kafka, topology):
    expected.need_ocr()
    whole = [build(SPORT) for build in (samples.mail, samples.ofd, samples.pptx, samples.xlsx, samples.scan)]
    bad = [(data[: len(data) // 2], "corrupt") for data in whole]
    bad += [(data + bytes(2**20), "too_large") for data in whole]
    bad += [(samples.scanned_pdf([""] * 51), "too_large")]
    good = samples.docx(SPORT)
    found = answers(topology, [good, *(each for data, _ in bad for each in (data, good))], max_document_mb=1)
    assert found[::2] == [{"text": SPORT}] * (len(bad) + 1)
    assert found[1::2] == [{"reason": reason} for _, reason in bad]
