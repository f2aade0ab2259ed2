"""Decrypts Web Push messages with `http-ece`, a library that shares no code with Belfry.

The arguments are the browser's private key and its auth secret. Each line of input is a body, and each line of output
its text, or `!` if it cannot be decrypted. All of them are in hex.
"""

import sys

import http_ece
from cryptography.hazmat.primitives.asymmetric import ec


def main() -> None:
    key = ec.derive_private_key(int(sys.argv[1], 16), ec.SECP256R1())
    secret = bytes.fromhex(sys.argv[2])
    for line in sys.stdin:
        try:
            text = http_ece.decrypt(bytes.fromhex(line), private_key=key, auth_secret=secret, version="aes128gcm")
            print(text.hex(), flush=True)
        except (http_ece.ECEException, ValueError):
            print("!", flush=True)


if __name__ == "__main__":
    main()
