"""Tokens for SASL/OAUTHBEARER, where librdkafka cannot fetch them itself."""

import os
import pkgutil
import re
import time
from collections.abc import Callable
from functools import partial

from streamclf.errors import BrokerError, SettingsError

Token = tuple[str, float]
"""The token, and when it expires, in seconds since 1970."""

_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


def token_source(provider: str, brokers: str) -> Callable[[], Token]:
    """`provider` is `aws-msk`, or `module:function`."""
    fetch = _msk(brokers) if provider == "aws-msk" else _imported(provider)

    latest: tuple[float, Token] = (0, ("", 0))

    def token() -> Token:
        # Every client asks, so one token serves for the first half of its life.
        nonlocal latest
        if time.time() >= latest[0]:
            try:
                value, expiry = fetch()
                latest = (time.time() + expiry) / 2, (value, float(expiry))
            except Exception as error:
                raise BrokerError(f"the token_provider {provider} gave no token: {error!r}") from None
        return latest[1]

    return token


def _imported(provider: str) -> Callable[[], Token]:
    try:
        fetch: Callable[[], Token] = pkgutil.resolve_name(provider)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(
            f"cannot load the token_provider {provider}: {error}; give aws-msk, or module:function"
        ) from None
    return fetch


def _msk(brokers: str) -> Callable[[], Token]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        raise SettingsError("token_provider=aws-msk needs `pip install 'streamclf[msk]'`") from None
    named = _MSK_REGION.search(brokers)
    region = named[1] if named else os.environ.get("AWS_REGION")
    if not region:
        raise SettingsError(f"the address {brokers} names no AWS region; set the variable AWS_REGION")
    sign = partial(MSKAuthTokenProvider.generate_auth_token, region)

    def fetch() -> Token:
        token, expiry_ms = sign()
        return token, expiry_ms / 1000

    return fetch
