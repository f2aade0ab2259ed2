"""An app with random users, roles, rows and permissions, kept alike on a server and in the reference's store."""

from copy import deepcopy
from dataclasses import dataclass

from data_harness import ARRAY, OPERATIONS, USER_POINTER, sign_up, sign_up_anonymously
from harness import ANY, Client
from permission_reference import Record, Store

PLAIN_CLASSES = ["Album", "Photo", "Tag"]
CLASSES = [*PLAIN_CLASSES, "_User", "_Role", "_Session"]
ROLE_NAMES = ["Admin", "Editor", "Member", "Guest", "Auditor"]
ROWS_PER_CLASS = 7

# The class to which each class's field `link` points, and those that its relations hold.
LINKS = {"Album": "Photo", "Photo": "_Session", "Tag": "Album", "_User": "Album", "_Role": "Tag", "_Session": "_Role"}
RELATIONS = {
    "Album": {"members": "Photo"},
    "Photo": {"members": "_User"},
    "Tag": {"members": "_Session", "similar": "Tag"},
    "_User": {"members": "Album"},
    "_Role": {"users": "_User", "roles": "_Role"},
    "_Session": {},
}
COLUMNS = {
    "score": {"type": "Number"},
    "secret": {"type": "String"},
    "info": {"type": "Object"},
    "owner": USER_POINTER,
    "readers": ARRAY,
    "links": ARRAY,
}
WORDS = ["ash", "birch", "cedar", "elm"]


@dataclass(frozen=True)
class Caller:
    client: Client
    user_id: str | None = None
    token: str | None = None


class RandomApp:
    """No choice depends on an id that the server has made, so a seed always makes the same requests."""

    def __init__(self, t, random):
        self.t = t
        self.random = random
        self.store = Store(RELATIONS, {name: {} for name in CLASSES}, {})
        for class_name in CLASSES:
            self.declare(class_name)
        self.callers = [Caller(t.client), *self.sign_up_users()]
        for name in ROLE_NAMES:
            self.create("_Role", {"name": name, "ACL": {}})
        for class_name in PLAIN_CLASSES * ROWS_PER_CLASS:
            self.create(class_name, {})
        for class_name in CLASSES:
            self.change_permissions(class_name)
            for record in self.store.rows(class_name):
                self.update(record, self.fields(class_name, record))
                for name in RELATIONS[class_name]:
                    self.update(record, {name: self.relation_change(record, name, "AddRelation")})

    def declare(self, class_name):
        relations = {name: {"type": "Relation", "targetClass": to} for name, to in RELATIONS[class_name].items()}
        columns = {**COLUMNS, "link": {"type": "Pointer", "targetClass": LINKS[class_name]}}
        body = {"fields": columns if class_name == "_Role" else columns | relations}
        send = self.t.master.post if class_name in PLAIN_CLASSES else self.t.master.put
        send(f"/schemas/{class_name}", body).ok(ANY)

    def sign_up_users(self):
        """The last one is a guest. The first has a second session, whose token it must not see in the first."""
        accounts = [sign_up(self.t, {"email": f"{word}@example.com"}) for word in WORDS[:3]]
        accounts.append(sign_up_anonymously(self.t))
        self.t.master.post("/loginAs", {"userId": accounts[0].id}).ok(ANY)
        for account in accounts:
            self.adopt("_User", self.t.master.get(account.path).ok(ANY))
            sessions = self.t.master.get("/sessions", where={"user": account.pointer}, order="createdAt").ok(ANY)
            for session in sessions["results"]:
                self.adopt("_Session", session)
        return [Caller(account.client, account.id, account.token) for account in accounts]

    def adopt(self, class_name, row):
        others = {"objectId", "createdAt", "updatedAt", "sessionToken", *RELATIONS[class_name]}
        return self.note_creation(class_name, row["objectId"], {name: row[name] for name in row.keys() - others})

    # Writes by the master.

    def create(self, class_name, fields):
        reply = self.t.master.post(f"/classes/{class_name}", fields).expect(201)
        return self.note_creation(class_name, reply["objectId"], fields)

    def update(self, record, body):
        self.t.master.put(record.path, body).ok(ANY)
        self.note_update(record, body)

    def delete(self, record):
        self.t.master.delete(record.path).ok({})
        self.note_deletion(record)

    def change_permissions(self, class_name):
        permissions = self.permissions(class_name)
        self.t.master.put(f"/schemas/{class_name}", {"classLevelPermissions": permissions}).ok(ANY)
        self.store.permissions[class_name] = permissions

    def change_role(self):
        """Changes who is in a role, or puts an empty role of the same name in its place."""
        role = self.record("_Role")
        if self.chance(0.15):
            self.delete(role)
            self.create("_Role", {**self.fields("_Role"), "name": role.fields["name"]})
        else:
            name = self.random.choice(["users", "roles"])
            self.update(role, {name: self.relation_change(role, name)})

    # The same writes in the store.

    def note_creation(self, class_name, object_id, fields):
        record = Record(class_name, object_id, deepcopy(fields))
        self.store.records[class_name][object_id] = record
        return record

    def note_update(self, record, body):
        for name, value in body.items():
            operator = value.get("__op") if isinstance(value, dict) else None
            if operator == "Increment":
                record.fields[name] += value["amount"]
            elif operator:
                ids = [pointer["objectId"] for pointer in value["objects"]]
                others = [member for member in record.members.get(name, []) if member not in ids]
                record.members[name] = others + ids if operator == "AddRelation" else others
            else:
                record.fields[name] = value

    def note_deletion(self, record):
        del self.store.records[record.class_name][record.id]

    # Random values.

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, items, least, most):
        return self.random.sample(items, self.random.randint(least, min(most, len(items))))

    def record(self, class_name):
        return self.random.choice(self.store.rows(class_name))

    def keys(self):
        return [*self.store.records["_User"], *(f"role:{name}" for name in ROLE_NAMES)]

    def acl(self, record=None):
        rights = [{"read": True}, {"write": True}, {"read": True, "write": True}, {"read": True, "write": True}]
        keys = self.some(self.keys(), 0, 3) + (["*"] if self.chance(0.4) else [])
        acl = {key: self.random.choice(rights) for key in keys}
        if record and record.class_name == "_User":
            acl[record.id] = {"read": True, "write": True}
        return acl

    def fields(self, class_name, record=None):
        fields = {
            "score": self.random.randint(1, 5),
            "secret": self.random.choice(WORDS),
            "info": {"word": self.random.choice(WORDS)},
            "readers": [user.pointer for user in self.some(self.store.rows("_User"), 0, 2)],
            "links": [self.record(name).pointer for name in self.some(CLASSES, 0, 2)],
        }
        if self.chance(0.85):
            fields["owner"] = self.record("_User").pointer
        if self.chance(0.85):
            fields["link"] = self.record(LINKS[class_name]).pointer
        if class_name != "_Session" and (class_name not in PLAIN_CLASSES or self.chance(0.8)):
            fields["ACL"] = self.acl(record)
        return fields

    def relation_change(self, record, name, operator=None):
        rows = self.store.rows(RELATIONS[record.class_name][name])
        members = self.some(rows, 1, 2 if record.class_name == "_Role" else 4)
        operator = operator or self.random.choice(["AddRelation", "RemoveRelation", "RemoveRelation"])
        return {"__op": operator, "objects": [member.pointer for member in members]}

    def permissions(self, class_name):
        permissions = {operation: self.entry(operation) for operation in OPERATIONS if self.chance(0.97)}
        for name in ("readUserFields", "writeUserFields"):
            if self.chance(0.2):
                permissions[name] = self.some(["owner", "readers"], 1, 2)
        if class_name == "_User":
            return permissions | {"update": {"*": True}, "protectedFields": {"*": ["email"]}}
        groups = self.some(["authenticated", "userField:owner", "userField:readers"], 0, 2)
        groups += self.some(self.keys(), 0, 2) + (["*"] if self.chance(0.6) else [])
        names = [*COLUMNS, "link", *RELATIONS[class_name]]
        return permissions | {"protectedFields": {group: self.some(names, 0, 4) for group in groups}}

    def entry(self, operation):
        if self.chance(0.6):
            return {"*": True}
        entry = dict.fromkeys(self.some(self.keys(), 0, 3), True)
        if self.chance(0.4):
            entry["requiresAuthentication"] = True
        if operation != "create" and self.chance(0.4):
            entry["pointerFields"] = self.some(["owner", "readers"], 1, 2)
        return entry

    def plain_where(self, class_name, depth=0):
        """One without subqueries or relations."""
        choices = [
            lambda: {},
            lambda: {"score": {"$gte": self.random.randint(2, 4)}},
            lambda: {"secret": {"$ne": self.random.choice(WORDS)}},
            lambda: {"info.word": {"$ne": self.random.choice(WORDS)}},
            lambda: {self.random.choice(["owner", "readers"]): self.record("_User").pointer},
            lambda: {"link": {"$exists": self.chance(0.7)}},
        ]
        if class_name == "_User":
            choices.append(lambda: {self.random.choice(["email", "authData.anonymous.id"]): {"$exists": True}})
        if depth < 2:
            choices.append(lambda: self.combination(lambda: self.plain_where(class_name, depth + 1)))
        return self.random.choice(choices)()

    def combination(self, clause):
        return {self.random.choice(["$or", "$and", "$nor"]): [clause() or {"objectId": {"$ne": ""}} for _ in range(2)]}

    def subquery_where(self, class_name, depth=0):
        other = self.random.choice(CLASSES)
        in_query = self.random.choice(["$inQuery", "$inQuery", "$notInQuery"])
        select = self.random.choice(["$select", "$select", "$dontSelect"])
        key = self.random.choice(["secret", "info.word", "owner"])
        choices = [
            lambda: {"link": {in_query: self.subquery(LINKS[class_name], depth)}},
            lambda: {"links": {in_query: self.subquery(other, depth)}},
            lambda: {key: {select: {"query": self.subquery(other, depth), "key": key}}},
        ]
        if depth < 1:
            choices.append(lambda: self.combination(lambda: self.subquery_where(class_name, depth + 1)))
        return self.random.choice(choices)()

    def subquery(self, class_name, depth):
        is_nested = depth < 1 and self.chance(0.2)
        where = self.subquery_where(class_name, depth + 1) if is_nested else self.plain_where(class_name, 1)
        return {"className": class_name, "where": where}
