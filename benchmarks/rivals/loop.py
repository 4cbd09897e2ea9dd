"""A hand-written confluent-kafka loop, with no framework: with fastText, or as the floor, with no model."""

import time

from confluent_kafka import Consumer, KafkaException, Producer

from benchmarks.rivals import job as jobs
from benchmarks.rivals.classifiers import load


def refuse(error, _message):
    raise KafkaException(error)


def results_producer(job):
    reports = {"delivery.report.only.error": True, "on_delivery": refuse}
    return Producer({"bootstrap.servers": job.brokers} | job.producer | reports)


def main(job):
    answer = jobs.answerer(job, load(job))
    group = {"group.id": job.group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    consumer = Consumer({"bootstrap.servers": job.brokers} | job.consumer | group)
    consumer.subscribe([job.documents])
    producer = results_producer(job)
    produce, documents, results = producer.produce, job.documents, job.results
    committed, pending = time.monotonic(), False
    while True:
        if messages := consumer.consume(jobs.BATCH, 0.02):
            sources = [f"{documents}/{message.partition()}/{message.offset()}" for message in messages]
            answers = answer([message.value() for message in messages], sources)
            if job.kind == "nested":
                for message, value in zip(messages, answers, strict=True):
                    produce(results, value, message.key(), headers=message.headers())
            else:
                for key, value in answers:
                    produce(results, value, key)
            producer.poll(0)
            pending = True
        if pending and (time.monotonic() - committed > jobs.COMMIT_SECONDS or len(producer) > 90_000):
            producer.flush()
            consumer.commit()
            committed, pending = time.monotonic(), False


if __name__ == "__main__":
    main(jobs.given())
