# Made by scripts/asyncapi.py. Change the messages in the source, and run that again.
asyncapi: 3.0.0
info:
  title: streamclf
  version: 0.1.0
  description: A text classifier that lives on Kafka. Delivery is at least once.
servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
channels:
  documents:
    address: '{prefix}.documents'
    description: What is to be classified.
    parameters:
      prefix:
        description: The setting prefix.
        default: streamclf
    messages:
      Document:
        $ref: '#/components/messages/Document'
      RegistryRecord:
        $ref: '#/components/messages/RegistryRecord'
      File:
        $ref: '#/components/messages/File'
      PlainText:
        $ref: '#/components/messages/PlainText'
  results:
    address: '{prefix}.results'
    description: A result for each document, and another whenever a person labels it.
    parameters:
      prefix:
        description: The setting prefix.
        default: streamclf
    messages:
      Result:
        $ref: '#/components/messages/Result'
      EnrichedRecord:
        $ref: '#/components/messages/EnrichedRecord'
  review:
    address: '{prefix}.review'
    description: Uncertain results, and a random sample of all.
    parameters:
      prefix:
        description: The setting prefix.
        default: streamclf
    messages:
      Review:
        $ref: '#/components/messages/Review'
  label:
    address: '{prefix}.label.{name}'
    description: One label's confident results, with the setting label_topics.
    parameters:
      prefix:
        description: The setting prefix.
        default: streamclf
      name:
        description: The label, or its spelling in ASCII. `streamclf status` lists the topics.
    messages:
      Result:
        $ref: '#/components/messages/Result'
      EnrichedRecord:
        $ref: '#/components/messages/EnrichedRecord'
  feedback:
    address: '{prefix}.feedback'
    description: People's labels, and changes to the training set.
    parameters:
      prefix:
        description: The setting prefix.
        default: streamclf
    messages:
      Feedback:
        $ref: '#/components/messages/Feedback'
      Command:
        $ref: '#/components/messages/Command'
  dead-letters:
    address: '{prefix}.dead-letters'
    description: Refused documents and feedback.
    parameters:
      prefix:
        description: The setting prefix.
        default: streamclf
    messages:
      DeadLetter:
        $ref: '#/components/messages/DeadLetter'
operations:
  receive-documents:
    action: receive
    channel:
      $ref: '#/channels/documents'
  send-results:
    action: send
    channel:
      $ref: '#/channels/results'
  send-review:
    action: send
    channel:
      $ref: '#/channels/review'
  send-label:
    action: send
    channel:
      $ref: '#/channels/label'
  receive-feedback:
    action: receive
    channel:
      $ref: '#/channels/feedback'
  send-dead-letters:
    action: send
    channel:
      $ref: '#/channels/dead-letters'
components:
  messages:
    Document:
      summary: A document as JSON. A message may also be a file's bytes, or plain text.
      contentType: application/json
      headers:
        type: object
        properties:
          traceparent:
            type: string
          tracestate:
            type: string
      payload:
        $ref: '#/components/schemas/Document'
      bindings:
        kafka:
          key:
            type: string
            description: The id, unless the value gives one.
    RegistryRecord:
      summary: Avro, Protobuf or JSON Schema, with the setting schema_registry_url.
      contentType: application/octet-stream
      headers:
        type: object
        properties:
          traceparent:
            type: string
          tracestate:
            type: string
      payload:
        type: string
        format: binary
      bindings:
        kafka:
          key:
            type: string
            description: The id, unless the value gives one.
    File:
      summary: A DOC, DOCX, WPS, PDF, RTF, ODT, HTML or TXT file.
      contentType: application/octet-stream
      headers:
        type: object
        properties:
          traceparent:
            type: string
          tracestate:
            type: string
      payload:
        type: string
        format: binary
      bindings:
        kafka:
          key:
            type: string
            description: The id, unless the value gives one.
    PlainText:
      summary: A text, in UTF-8.
      contentType: text/plain
      headers:
        type: object
        properties:
          traceparent:
            type: string
          tracestate:
            type: string
      payload:
        type: string
      bindings:
        kafka:
          key:
            type: string
            description: The id, unless the value gives one.
    Result:
      summary: A document's label, keyed by its id. A repeat has the same `source` and `revision`.
      contentType: application/json
      headers:
        type: object
        properties:
          traceparent:
            type: string
          tracestate:
            type: string
          streamclf.correction:
            type: string
            description: Present on each later answer to a document.
      payload:
        $ref: '#/components/schemas/Result'
      bindings:
        kafka:
          key:
            type: string
            description: The id.
    EnrichedRecord:
      summary: 'With the setting enrich: the document''s record and headers, and a Result as its last field.'
      contentType: application/json
      headers:
        type: object
        properties:
          streamclf.correction:
            type: string
            description: Present on each later answer to a document.
      payload:
        type: object
        description: The setting enrich names the field.
      bindings:
        kafka:
          key:
            type: string
            description: The document's own.
    Review:
      summary: A result that a person should look at.
      contentType: application/json
      headers:
        type: object
        properties:
          traceparent:
            type: string
          tracestate:
            type: string
      payload:
        $ref: '#/components/schemas/Review'
      bindings:
        kafka:
          key:
            type: string
            description: The id.
    Feedback:
      summary: A person's label for a document, named by `text`, by `source` or by `id`.
      contentType: application/json
      headers:
        type: object
        properties:
          streamclf.corpus:
            type: string
            enum:
            - more
            - last
            description: Marks the rows of a corpus, and its last.
      payload:
        $ref: '#/components/schemas/Feedback'
      bindings:
        kafka:
          key:
            type: string
            description: Any; one key keeps messages in order.
    Command:
      summary: 'An operator''s change to the training set: a feedback message with the header streamclf.command.'
      contentType: application/json
      headers:
        type: object
        properties:
          streamclf.command:
            type: string
        required:
        - streamclf.command
      payload:
        $ref: '#/components/schemas/Command'
      bindings:
        kafka:
          key:
            type: string
            description: Any; one key keeps messages in order.
    DeadLetter:
      summary: The original's value and headers.
      contentType: application/octet-stream
      headers:
        type: object
        properties:
          streamclf.reason:
            type: string
            enum:
            - invalid_message
            - unsupported
            - encrypted
            - no_text
            - corrupt
            - too_large
            - timeout
            - unknown_document
          streamclf.message:
            type: string
            description: The cause, in words.
          streamclf.source:
            type: string
            description: The original, as topic/partition/offset.
          streamclf.omitted:
            type: string
            description: Present where the value was too big to copy.
          streamclf.fingerprint:
            type: string
            description: Tells the original from a later one there.
          streamclf.code:
            type: string
            description: 'The cause as JSON: its code and its values.'
        required:
        - streamclf.reason
        - streamclf.message
        - streamclf.source
      payload:
        type: string
        format: binary
      bindings:
        kafka:
          key:
            type: string
            description: The original's.
  schemas:
    Command:
      description: 'An operator''s change to the training set: a feedback message with the header streamclf.command.'
      oneOf:
      - $ref: '#/components/schemas/Relabel'
      - $ref: '#/components/schemas/Settle'
      - $ref: '#/components/schemas/Forget'
      - $ref: '#/components/schemas/Describe'
      title: Command
    Describe:
      additionalProperties: false
      description: Add labels' descriptions, or replace those that they have.
      properties:
        command:
          const: describe
          default: describe
          type: string
        labels:
          items:
            $ref: '#/components/schemas/Described'
          type: array
      required:
      - labels
      title: Describe
      type: object
    Described:
      additionalProperties: false
      description: What a label is about. With this, it needs no example.
      properties:
        label:
          maxLength: 200
          minLength: 1
          type: string
        description:
          default: ''
          type: string
        keywords:
          default: []
          items:
            type: string
          type: array
        precision:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 1
            type: number
          - type: 'null'
          default: null
          description: This label's own, in place of the setting.
      required:
      - label
      title: Described
      type: object
    Document:
      description: A document as JSON. A message may also be a file's bytes, or plain text.
      properties:
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          default: null
          description: Defaults to the message's key, then to its source.
        text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        content_base64:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: A file, in place of `text`.
        filename:
          default: null
          description: 'For people: a file is recognised by its content.'
        meta:
          description: Passed on to the result.
      title: Document
      type: object
    Feedback:
      description: A person's label for a document, named by `text`, by `source` or by `id`.
      properties:
        label:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Null withdraws the example.
        labels:
          anyOf:
          - items:
              maxLength: 200
              minLength: 1
              type: string
            maxItems: 50
            type: array
          - type: 'null'
          default: null
          description: All the text's labels, in place of `label`. May be empty.
        annotator:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
          default: null
        text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        source:
          anyOf:
          - pattern: ^([A-Za-z0-9._-]+)/([0-9]{1,9})/([0-9]{1,18})$
            type: string
          - type: 'null'
          default: null
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          default: null
      title: Feedback
      type: object
    Forget:
      additionalProperties: false
      description: Withdraw a text, and keep it out of the trainer's pool and the console's queue.
      properties:
        command:
          const: forget
          default: forget
          type: string
        key:
          anyOf:
          - pattern: ^[0-9a-f]{32}$
            type: string
          - type: 'null'
          default: null
          description: The text's key in the examples topic.
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          default: null
          description: Feedback that waits for this document is deleted.
      title: Forget
      type: object
    Relabel:
      additionalProperties: false
      description: Give the examples of `labels` the label `to`, or delete them where that is null.
      properties:
        command:
          const: relabel
          default: relabel
          type: string
        labels:
          items:
            maxLength: 200
            minLength: 1
            type: string
          type: array
        to:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
      required:
      - labels
      - to
      title: Relabel
      type: object
    Settle:
      additionalProperties: false
      description: Accept feedback that was set aside, or retract feedback. It must match every field that is given.
      properties:
        command:
          enum:
          - accept
          - retract
          type: string
        annotator:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
          default: null
        unnamed:
          default: false
          description: Only feedback that came without an annotator.
          type: boolean
        sets:
          default: false
          description: Only feedback that gives a text several labels or none.
          type: boolean
        since:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
        until:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
        set_aside_only:
          default: false
          type: boolean
      required:
      - command
      title: Settle
      type: object
    Result:
      title: Result
      description: A document's label, keyed by its id. A repeat has the same `source` and `revision`.
      type: object
      properties:
        id:
          type: string
        label:
          description: The best label, or null where there is none.
          anyOf:
          - type: string
          - type: 'null'
        confidence:
          type: number
        review:
          description: Whether the answer is too uncertain to act on.
          type: boolean
        scores:
          description: The top three labels, and any others given.
          type: object
          additionalProperties:
            type: number
        by:
          enum:
          - human
          - model
          - rule
        model:
          description: The version that was live.
          anyOf:
          - type: string
          - type: 'null'
        source:
          description: The document's message, as topic/partition/offset.
          type: string
        meta: {}
        revision:
          description: Higher on each later answer to the same source.
          type: integer
        review_reason:
          description: 'With review: unfamiliar if it is unlike anything taught.'
          anyOf:
          - enum:
            - uncertain
            - unfamiliar
          - type: 'null'
          default: null
        rule:
          description: Only where a rule gave the label.
          anyOf:
          - $ref: '#/components/schemas/RuleMatch'
          - type: 'null'
          default: null
        labels:
          description: From a multi-label model, best first.
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          default: null
        parent:
          description: Where labels have parents.
          anyOf:
          - $ref: '#/components/schemas/Parent'
          - type: 'null'
          default: null
        explanation:
          description: From classify --explain.
          anyOf:
          - type: array
            items:
              type: object
          - type: 'null'
          default: null
        columns:
          description: From classify --keep-columns.
          anyOf:
          - type: object
          - type: 'null'
          default: null
        text:
          description: Only with the setting include_text.
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - id
      - label
      - confidence
      - review
      - scores
      - by
      - model
      - source
      - meta
    RuleMatch:
      title: RuleMatch
      description: The rule that gave a label.
      type: object
      properties:
        number:
          description: Its place among the rules that were live, from 1.
          type: integer
        phrase:
          description: The first of its phrases that the text holds, as it is written.
          type: string
      required:
      - number
      - phrase
    Parent:
      title: Parent
      description: The likeliest parent of labels. Its confidence is the sum of its children's.
      type: object
      properties:
        label:
          type: string
        confidence:
          type: number
        review:
          type: boolean
      required:
      - label
      - confidence
      - review
    Review:
      title: Review
      description: A result that a person should look at.
      type: object
      properties:
        id:
          type: string
        label:
          description: The best label, or null where there is none.
          anyOf:
          - type: string
          - type: 'null'
        confidence:
          type: number
        review:
          description: Whether the answer is too uncertain to act on.
          type: boolean
        scores:
          description: The top three labels, and any others given.
          type: object
          additionalProperties:
            type: number
        by:
          enum:
          - human
          - model
          - rule
        model:
          description: The version that was live.
          anyOf:
          - type: string
          - type: 'null'
        source:
          description: The document's message, as topic/partition/offset.
          type: string
        meta: {}
        revision:
          description: Higher on each later answer to the same source.
          type: integer
        review_reason:
          description: 'With review: unfamiliar if it is unlike anything taught.'
          anyOf:
          - enum:
            - uncertain
            - unfamiliar
          - type: 'null'
          default: null
        rule:
          description: Only where a rule gave the label.
          anyOf:
          - $ref: '#/components/schemas/RuleMatch'
          - type: 'null'
          default: null
        labels:
          description: From a multi-label model, best first.
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          default: null
        parent:
          description: Where labels have parents.
          anyOf:
          - $ref: '#/components/schemas/Parent'
          - type: 'null'
          default: null
        explanation:
          description: From classify --explain.
          anyOf:
          - type: array
            items:
              type: object
          - type: 'null'
          default: null
        columns:
          description: From classify --keep-columns.
          anyOf:
          - type: object
          - type: 'null'
          default: null
        text:
          description: Only with the setting include_text.
          anyOf:
          - type: string
          - type: 'null'
          default: null
        excerpt:
          type: string
        sampled:
          description: Drawn at random, to measure live accuracy.
          type: boolean
      required:
      - id
      - label
      - confidence
      - review
      - scores
      - by
      - model
      - source
      - meta
      - excerpt
      - sampled
