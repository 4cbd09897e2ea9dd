"""FastStream on aiokafka, in batches, with its per-message parsing and header handling bypassed."""

import asyncio
import logging
import time
import zlib

import uvloop
from faststream import AckPolicy, FastStream
from faststream.kafka import KafkaBroker
from faststream.message import StreamMessage

from benchmarks.rivals import job as jobs
from benchmarks.rivals.classifiers import load


async def whole(records):
    return StreamMessage(raw_message=records, body=records, correlation_id="-", message_id="-")


async def body(message):
    return message.body


async def main(job):
    answer = jobs.answerer(job, load(job))
    compression = job.producer.get("compression.type", "none")
    broker = KafkaBroker(
        job.brokers,
        enable_idempotence=True,
        compression_type=None if compression == "none" else compression,
        max_batch_size=1_000_000,
        apply_types=False,
        serializer=None,
        log_level=logging.DEBUG,
    )
    subscriber = broker.subscriber(
        job.documents,
        batch=True,
        max_records=2 * jobs.BATCH,
        group_id=job.group,
        auto_offset_reset="earliest",
        check_crcs=False,  # as librdkafka's default
        ack_policy=AckPolicy.MANUAL,
        no_reply=True,
        parser=whole,
        decoder=body,
    )
    deliveries, committed = [], time.monotonic()

    @subscriber
    async def classify(records):
        nonlocal committed
        producer = broker.config.producer._producer.producer
        partitions = len(await producer.partitions_for(job.results))
        batches = [producer.create_batch() for _ in range(partitions)]
        sources = [f"{record.topic}/{record.partition}/{record.offset}" for record in records]
        answers = answer([record.value for record in records], sources)
        # aiokafka's own partitioner is murmur2 in pure Python; crc32 is librdkafka's default.
        if job.kind == "nested":
            for record, value in zip(records, answers, strict=True):
                key, headers = record.key, list(record.headers)
                partition = zlib.crc32(key) % partitions
                while not batches[partition].append(key=key, value=value, timestamp=None, headers=headers):
                    deliveries.append(
                        await producer.send_batch(batches[partition], job.results, partition=partition)
                    )
                    batches[partition] = producer.create_batch()
        else:
            for key, value in answers:
                if batches[zlib.crc32(key) % partitions].append(key=key, value=value, timestamp=None) is None:
                    raise SystemExit("a batch of results is over max_batch_size")
        for partition, batch in enumerate(batches):
            if batch.record_count():
                deliveries.append(await producer.send_batch(batch, job.results, partition=partition))
        if time.monotonic() - committed > jobs.COMMIT_SECONDS:
            await asyncio.gather(*deliveries)
            deliveries.clear()
            await subscriber.consumer.commit()
            committed = time.monotonic()

    await FastStream(broker, logger=None).run()


if __name__ == "__main__":
    uvloop.run(main(jobs.given()))
