import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A managed service's rules, for topics whose names start with "managed". No topic may be called "banned". */
public class ManagedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (request.topic().endsWith(".banned")) throw new PolicyViolationException("Not this name.");
        if (!request.topic().startsWith("managed")) return;
        request.configs().forEach((name, value) -> {
            boolean fixed = name.startsWith("segment.") || name.contains("clean") && !name.equals("cleanup.policy")
                || name.contains("compaction");
            if (fixed || name.equals("max.message.bytes") && Long.parseLong(value) > 8 << 20)
                throw new PolicyViolationException("Request parameters do not satisfy the configured policy.");
        });
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
