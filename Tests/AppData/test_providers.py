"""Logging in with Apple, Google and Facebook, against a stand-in for their servers."""

import base64
import hashlib
import hmac
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from data_harness import SESSION_TOKEN, adopt_user, sign_up_anonymously
from deployment import Deployment
from harness import ANY, CREATED, TEXT, UPDATED, has, unique
from polling import eventually

APP = "com.example.app"
SECRET = "the-app-secret"
# Each provider's issuer, and the key of authData that holds its token.
PROVIDERS = {
    "apple": ("https://appleid.apple.com", "token"),
    "google": ("https://accounts.google.com", "id_token"),
    "facebook": ("https://www.facebook.com", "token"),
}


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def openssl(*arguments, data=b""):
    return subprocess.run(["openssl", *arguments], input=data, capture_output=True, check=True).stdout


class Key:
    def __init__(self, folder, bits=2048):
        self.id = unique("key")
        self.path = folder / self.id
        openssl("genrsa", "-out", self.path, str(bits))
        modulus = bytes.fromhex(openssl("rsa", "-in", self.path, "-noout", "-modulus").decode().split("=")[1])
        self.published = {"kty": "RSA", "kid": self.id, "n": encoded(modulus), "e": "AQAB"}

    def token(self, claims, **header):
        parts = [{"alg": "RS256", "kid": self.id} | header, claims]
        signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{encoded(openssl('dgst', '-sha256', '-sign', self.path, data=signed.encode()))}"


class Provider(ThreadingHTTPServer):
    """Serves a key set, and a Graph API whose access tokens are `user app`."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), ProviderHandler)
        self.folder = folder
        self.keys = [Key(folder), Key(folder, bits=1024)]
        self.fetches = 0
        self.is_down = False
        url = f"http://127.0.0.1:{self.server_port}"
        self.setting = {
            "apple": {"clientId": ["other", APP], "url": f"{url}/keys"},
            "google": {"clientId": APP, "url": f"{url}/keys"},
            "facebook": {"appIds": [APP], "appSecret": SECRET, "url": f"{url}/keys", "graphUrl": url},
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def auth_data(self, name, user, key=None, header=None, **changes):
        issuer, field = PROVIDERS[name]
        claims = {"iss": issuer, "aud": APP, "sub": user, "exp": int(time.time()) + 600} | changes
        token = (key or self.keys[0]).token(claims, **header or {})
        return {"authData": {name: {"id": user, field: token}}}

    def answer(self, path, query):
        if self.is_down:
            return 500, {}
        if path == "/keys":
            self.fetches += 1
            return 200, {"keys": [key.published for key in self.keys]}
        token = query["access_token"]
        proof = hmac.new(SECRET.encode(), token.encode(), hashlib.sha256).hexdigest()
        if " " not in token or query.get("appsecret_proof") != proof:
            return 400, {"error": {"code": 190}}
        return 200, {"id": token.split()[["/me", "/app"].index(path)]}


class ProviderHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        status, reply = self.server.answer(url.path, dict(parse_qsl(url.query)))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with Provider(tmp_path_factory.mktemp("keys")) as provider:
        yield provider


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    deployment = Deployment(tmp_path_factory.mktemp("server"))
    yield deployment.start(auth=provider.setting)
    deployment.close()


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_signed_token_signs_up_and_then_logs_in(t, provider, name):
    identity = unique()
    created = {**CREATED, "username": TEXT, "sessionToken": SESSION_TOKEN}
    ana = adopt_user(t, t.client.post("/users", provider.auth_data(name, identity)).expect(201, created))
    ana.client.get("/sessions/me").ok(has({"createdWith": {"action": "login", "authProvider": name}}))
    later = provider.auth_data(name, identity, aud=["another", APP])
    t.client.post("/users", later).ok(has({"objectId": ana.id, "sessionToken": SESSION_TOKEN, **later}))
    t.stored(ana.path, later)


def test_google_has_two_names(t, provider):
    t.client.post("/users", provider.auth_data("google", unique(), iss="accounts.google.com")).expect(201)


@pytest.mark.parametrize("name", PROVIDERS)
@pytest.mark.parametrize(
    "change",
    [
        {"aud": "another app"},
        {"aud": None},
        {"iss": "https://issuer.invalid"},
        {"sub": "someone else"},
        {"exp": 1_000_000_000},
        {"exp": None},
        {"header": {"alg": "none"}},
        {"header": {"alg": "HS256"}},
        {"header": {"kid": "unknown"}},
    ],
)
def test_a_token_must_be_for_this_app_and_user_and_signed_with_rs256(t, provider, name, change):
    t.client.post("/users", provider.auth_data(name, unique(), **change)).error(101)


def test_a_forged_signature_and_a_short_key_are_refused(t, provider):
    short = provider.keys[1]
    t.client.post("/users", provider.auth_data("apple", unique(), key=short)).error(101)
    forged = provider.auth_data("apple", unique(), key=Key(provider.folder), header={"kid": provider.keys[0].id})
    t.client.post("/users", forged).error(101)


@pytest.mark.parametrize(
    "proof", [{}, {"token": ""}, {"token": {"$ne": ""}}, {"token": "a.b.c"}, {"access_token": "x y"}]
)
def test_a_known_identity_does_not_log_in_without_its_proof(t, provider, proof):
    identity = unique()
    t.client.post("/users", provider.auth_data("apple", identity)).expect(201)
    t.client.post("/users", {"authData": {"apple": {"id": identity, **proof}}}).error(101)


def test_a_facebook_access_token_must_be_this_users_and_this_apps(t):
    def attempt(token):
        return t.client.post("/users", {"authData": {"facebook": {"id": identity, "access_token": token}}})

    identity = unique()
    for token in ("nonsense", f"someone {APP}", f"{identity} another", f"x&access_token={identity} {APP}"):
        attempt(token).error(101)
    attempt(f"{identity} {APP}").expect(201)
    attempt(f"{identity} {APP}").expect(200)


def test_a_guest_links_an_identity_that_no_one_else_has(t, provider):
    ana, bo, identity = sign_up_anonymously(t), sign_up_anonymously(t), unique()
    ana.client.put(ana.path, provider.auth_data("apple", identity, aud="another app")).error(101)
    link = provider.auth_data("apple", identity)
    ana.client.put(ana.path, {"authData": link["authData"] | {"anonymous": None}}).ok(UPDATED)
    ana.client.get("/users/me").ok(has(link))
    bo.client.put(bo.path, link).error(208)
    bo.client.put(bo.path, provider.auth_data("apple", identity, aud="another app")).error(101)
    both = link["authData"] | bo.client.get("/users/me").ok(ANY)["authData"]
    t.client.post("/users", {"authData": both}).error(208)


def test_a_stored_proof_may_be_saved_again_but_is_checked_again_for_a_log_in(deployment, provider, monkeypatch):
    server = deployment.start(auth=provider.setting)
    body = {"authData": {"facebook": {"id": "ana", "access_token": f"ana {APP}"}}}
    ana = adopt_user(server.t, server.t.client.post("/users", body).expect(201))
    monkeypatch.setattr(provider, "is_down", True)
    ana.client.put(ana.path, body).ok(UPDATED)
    server.t.client.post("/users", body).expect(503, has({"code": 100}))
    server.t.client.post("/users", provider.auth_data("apple", "bo")).expect(503, has({"code": 100}))
    assert "could not be asked" in server.log.read_text()
    assert "access_token" not in server.log.read_text()


def test_keys_are_cached_and_a_new_one_is_found_without_a_fetch_for_each_try(deployment, provider, monkeypatch):
    t = deployment.start(auth=provider.setting).t
    new_key = Key(provider.folder)
    before = provider.fetches
    for _ in range(3):
        t.client.post("/users", provider.auth_data("apple", unique())).expect(201)
    assert provider.fetches == before + 1
    body = provider.auth_data("apple", unique(), key=new_key)
    for _ in range(20):
        t.client.post("/users", body).error(101)
    assert provider.fetches < before + 10
    monkeypatch.setattr(provider, "keys", [new_key])
    eventually(lambda: t.client.post("/users", body).expect(201))
    t.client.post("/users", provider.auth_data("apple", unique(), key=new_key, header={"kid": "gone"})).error(101)


def test_only_the_providers_in_the_settings_can_be_used(deployment, provider):
    t = deployment.start(enableAnonymousUsers=False, auth={"google": provider.setting["google"]}).t
    t.client.post("/users", provider.auth_data("apple", unique())).error(252)
    for name in ("anonymous", "twitter"):
        t.client.post("/users", {"authData": {name: {"id": unique()}}}).error(252)
        t.master.post("/users", {"authData": {name: {"id": unique()}}}).error(252)
