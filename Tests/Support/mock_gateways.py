"""The settings that send Belfry's pushes to the mock gateways. The suites that need it have a link to this file."""

from typing import Any


def push_settings(mock: dict[str, Any]) -> dict[str, object]:
    """Takes the line that the mock prints when it has started."""
    apns = mock["apns"]
    fcm = mock["fcm"]
    ca = mock["ca"]
    key = {"key": apns["keyFile"], "keyId": apns["keyId"], "teamId": apns["teamId"]}
    return {
        "ios": {"token": key, "topic": apns["topic"], "production": True, "url": apns["url"], "ca": ca},
        "android": {"firebaseServiceAccount": fcm["serviceAccount"], "url": fcm["url"], "ca": ca},
        "expo": {"url": mock["expo"]["url"], "ca": ca},
    }
