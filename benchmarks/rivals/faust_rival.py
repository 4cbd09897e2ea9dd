"""Faust as its manual teaches, on its own topics, with `take` batches."""

import faust

from benchmarks.rivals import job as jobs
from benchmarks.rivals.classifiers import load


def main(job):
    answer = jobs.answerer(job, load(job))
    app = faust.App(
        job.group,
        broker=f"kafka://{job.brokers}",
        web_enabled=False,
        broker_commit_interval=jobs.COMMIT_SECONDS,
        broker_max_poll_records=jobs.BATCH,
        producer_linger=0.02,
        producer_max_batch_size=1_000_000,
    )
    documents = app.topic(job.documents, key_serializer="raw", value_serializer="raw")
    results = app.topic(job.results, key_serializer="raw", value_serializer="raw")

    @app.agent(documents)
    async def classify(stream):
        async for events in stream.take_events(jobs.BATCH // 4, within=0.1):
            sources = [f"{e.message.topic}/{e.message.partition}/{e.message.offset}" for e in events]
            answers = answer([event.value for event in events], sources)
            if job.kind == "nested":
                for event, value in zip(events, answers, strict=True):
                    await results.send(key=event.key, value=value, headers=event.message.headers)
            else:
                for key, value in answers:
                    await results.send(key=key, value=value)

    faust.Worker(app, loglevel="WARNING", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    main(jobs.given())
