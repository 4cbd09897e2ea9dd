"""One broker with an authorizer, logins, a topic policy, and a listener whose traffic is counted."""

import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from confluent_kafka.admin import AclBinding, AclBindingFilter

from tests.support import kafka
from tests.support.needs import program
from tests.support.paths import ROOT
from tests.support.ports import free_ports
from tests.support.topics import Topics, until

USERS = ("worker", "trainer", "serve", "console", "operator", "sender", "annotator")
OPERATIONS = {"DescribeConfigs": "DESCRIBE_CONFIGS"}


class Meter(ExitStack):
    """Passes connections on to a port, and counts the bytes that come back."""

    def __init__(self, target):
        super().__init__()
        self.target, self.answers = target, []
        self.server = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def take(self):
        """The bytes since the last call."""
        total = sum(self.answers)
        self.answers.clear()
        return total

    def _serve(self):
        with suppress(OSError):
            while True:
                near, far = self.server.accept()[0], socket.create_connection(("127.0.0.1", self.target))
                for ends in ((near, far, []), (far, near, self.answers)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    @staticmethod
    def _pump(source, sink, sizes):
        with suppress(OSError), source:
            while data := source.recv(2**20):
                sizes.append(len(data))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


class StrictKafka(ExitStack):
    """`address` needs no login and has every right. At `login_address` a user has only what `grant` gave."""

    def __init__(self, folder):
        super().__init__()
        subprocess.run([*kafka.SCRIPT, "--fetch"], check=True)
        clients = max(ROOT.glob(".cache/kafka-*/kafka-clients-*.jar"), key=lambda jar: jar.name)
        source = Path(__file__).with_name("ManagedPolicy.java")
        subprocess.run([program("javac"), "-cp", clients, "-d", folder / "plugins", source], check=True)
        login, counted = free_ports(2)
        self.meter = self.enter_context(Meter(counted))
        self.login_address = f"127.0.0.1:{login}"
        shared = f"PLAINTEXT://127.0.0.1:{{port}},LOGIN://{self.login_address},COUNTED://"
        plain = "org.apache.kafka.common.security.plain.PlainLoginModule"
        bearer = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
        subject = 'unsecuredLoginStringClaim_sub="broker"'
        passwords = " ".join(f'user_{user}="{user}-password"' for user in USERS)
        properties = {
            "listeners": f"{shared}127.0.0.1:{counted},CONTROLLER://127.0.0.1:{{controller_port}}",
            "advertised.listeners": shared + self.meter.address,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,LOGIN:SASL_PLAINTEXT,COUNTED:PLAINTEXT,"
            "CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
            "listener.name.login.plain.sasl.jaas.config": f"{plain} required {passwords};",
            "listener.name.login.oauthbearer.sasl.jaas.config": f"{bearer} required {subject};",
            "listener.name.login.oauthbearer.connections.max.reauth.ms": 60_000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:bearer",
            "create.topic.policy.class.name": "ManagedPolicy",
            "log.cleaner.backoff.ms": 200,
        }
        cluster = self.enter_context(kafka.Kafka(folder, properties=properties, plugins=folder / "plugins"))
        self.address = cluster.address
        self.admin = Topics(self.address).admin

    def login(self, user):
        """The variables with which a process logs in."""
        return {
            "STREAMCLF_BROKERS": self.login_address,
            "STREAMCLF_KAFKA_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
            "STREAMCLF_KAFKA_SASL_MECHANISM": "PLAIN",
            "STREAMCLF_KAFKA_SASL_USERNAME": user,
            "STREAMCLF_KAFKA_SASL_PASSWORD": f"{user}-password",
        }

    def grant(self, user, rights):
        """`rights` are as `streamclf topics --json` prints them."""
        bindings = [AclBinding(*self._fields(user, right)) for right in rights]
        for outcome in self.admin.create_acls(bindings).values():
            outcome.result()
        until(lambda: self._has(user, rights[-1]), "the rights to hold")

    def revoke(self, user, right):
        for outcome in self.admin.delete_acls([AclBindingFilter(*self._fields(user, right))]).values():
            assert outcome.result(), f"{user} never had {right}"
        until(lambda: not self._has(user, right), "the right to go")

    def _has(self, user, right):
        return self.admin.describe_acls(AclBindingFilter(*self._fields(user, right))).result()

    @staticmethod
    def _fields(user, right):
        pattern = "prefixed" if right.get("prefixed") else "literal"
        operation = OPERATIONS.get(right["operation"], right["operation"])
        return right["kind"], right["name"], pattern, f"User:{user}", "*", operation, "allow"
