"""Who may see and change what, in plain Python. It follows the documented rules, and shares nothing with the server."""

from dataclasses import dataclass, field

NOT_FOUND = 101
FORBIDDEN = 119
NOT_THIS_USER = 206
NO_SESSION = 209

USER_FIELD_LISTS = {
    "get": "readUserFields",
    "find": "readUserFields",
    "count": "readUserFields",
    "update": "writeUserFields",
    "delete": "writeUserFields",
    "addField": "writeUserFields",
}


@dataclass
class Record:
    """A row. `members` has the ids in each of its relations."""

    class_name: str
    id: str
    fields: dict
    members: dict = field(default_factory=dict)

    @property
    def pointer(self):
        return {"__type": "Pointer", "className": self.class_name, "objectId": self.id}

    @property
    def path(self):
        return f"/classes/{self.class_name}/{self.id}"

    def value(self, path):
        value = {**self.fields, "objectId": self.id}
        for segment in path.split("."):
            value = value.get(segment) if isinstance(value, dict) else None
        return value


@dataclass
class Store:
    """All that the server holds, by class. `relations` has the target class of each relation field."""

    relations: dict
    records: dict
    permissions: dict

    def rows(self, class_name):
        return list(self.records[class_name].values())

    def role_names(self, user_id):
        roles = self.rows("_Role")
        held = {role.id for role in roles if user_id in role.members.get("users", [])}
        for _ in roles:
            held |= {role.id for role in roles if held.intersection(role.members.get("roles", []))}
        return [role.fields["name"] for role in roles if role.id in held]


class Judgement:
    """What one request may get. `user_id` is None for a caller without a session.

    If `refusals` is not empty afterwards, the request must fail with one of those codes. It may fail with one of
    `optional_refusals`, where the rules allow either that or an empty answer. `reasons` names the rules that mattered.
    """

    def __init__(self, store, user_id):
        self.store = store
        self.user_id = user_id
        self.keys = {"*"}
        if user_id:
            self.keys |= {user_id, *(f"role:{name}" for name in store.role_names(user_id))}
        self.refusals = set()
        self.optional_refusals = set()
        self.reasons = set()

    def refuse(self, code, reason):
        self.refusals.add(code)
        self.reasons.add(reason)

    # The class, then the row, then its fields.

    def user_fields(self, class_name, operation):
        """The fields of which one must hold the caller, or None if every row is within reach."""
        permissions = self.store.permissions[class_name]
        entry = permissions.get(operation, {})
        if self.keys & entry.keys():
            return None
        if operation not in USER_FIELD_LISTS:
            return None
        return entry.get("pointerFields", []) + permissions.get(USER_FIELD_LISTS[operation], []) or None

    def class_refusal(self, class_name, operation):
        entry = self.store.permissions[class_name].get(operation, {})
        if self.keys & entry.keys():
            return None
        if "requiresAuthentication" in entry:
            return None if self.user_id else NOT_FOUND
        return None if self.user_fields(class_name, operation) else FORBIDDEN

    def enter(self, class_name, operation, is_direct=True):
        if code := self.class_refusal(class_name, operation):
            self.refuse(code, "class needs a session" if code == NOT_FOUND else "class is closed")
        if class_name == "_Session" and not self.user_id:
            (self.refusals if is_direct else self.optional_refusals).add(NO_SESSION)

    def is_held_by(self, record, name):
        value = record.fields.get(name)
        return any(item and item["objectId"] == self.user_id for item in as_list(value))

    def reaches(self, record, operation):
        if self.class_refusal(record.class_name, operation):
            return False
        if names := self.user_fields(record.class_name, operation):
            is_held = any(self.is_held_by(record, name) for name in names)
            self.reasons.add("pointer field admits" if is_held else "pointer field hides")
            if not is_held:
                return False
        if record.class_name == "_Session":
            return self.is_held_by(record, "user")
        return self.acl_allows(record, "write" if operation in ("update", "delete", "addField") else "read")

    def acl_allows(self, record, right):
        if "ACL" not in record.fields:
            return True
        granting = {key for key in self.keys if record.fields["ACL"].get(key, {}).get(right)}
        if record.class_name == "_User" and right == "write":
            granting.discard("*")
        if not granting:
            self.reasons.add("ACL hides")
        elif all(key.startswith("role:") for key in granting):
            roles = [role for role in self.store.rows("_Role") if f"role:{role.fields['name']}" in granting]
            is_direct = any(self.user_id in role.members.get("users", []) for role in roles)
            self.reasons.add("role admits" if is_direct else "inherited role admits")
        return bool(granting)

    def hidden_fields(self, class_name, held_fields):
        """`held_fields` are those of the row that hold the caller."""
        groups = self.keys | {f"userField:{name}" for name in held_fields}
        if self.user_id:
            groups.add("authenticated")
        protected = self.store.permissions[class_name].get("protectedFields", {})
        lists = [set(names) for group, names in protected.items() if group in groups]
        hidden = set.intersection(*lists) if lists else set()
        return hidden | {"email", "authData"} if class_name == "_User" else hidden

    def hidden_in(self, record):
        if record.class_name == "_User" and record.id == self.user_id:
            return set()
        held = [name for name in ("owner", "readers") if self.is_held_by(record, name)]
        hidden = self.hidden_fields(record.class_name, held)
        if self.hidden_fields(record.class_name, []) - hidden:
            self.reasons.add("user field reveals")
        return hidden

    def name(self, class_name, path):
        """A query may not name a field that any row could hide from the caller."""
        possible = [[], ["owner"], ["readers"]] if self.user_id else [[]]
        if any(path.split(".")[0] in self.hidden_fields(class_name, held) for held in possible):
            self.refuse(FORBIDDEN, "hidden field is named")

    # Reading.

    def shown(self, record):
        """The row as the caller sees it, without its times."""
        relations = self.store.relations[record.class_name]
        stubs = {name: {"__type": "Relation", "className": target} for name, target in relations.items()}
        hidden = self.hidden_in(record)
        if hidden:
            self.reasons.add("field is hidden")
        fields = {**record.fields, **stubs, "objectId": record.id}
        return {name: value for name, value in fields.items() if name not in hidden}

    def presented(self, record, includes=(), keys=None):
        """`includes` and `keys` are dotted names. A dotted key implies its include."""
        row = self.shown(record)
        if keys is not None:
            kept = {"objectId", "ACL", *self.store.relations[record.class_name], *(key.split(".")[0] for key in keys)}
            row = {name: value for name, value in row.items() if name in kept}
        roots = {path.split(".")[0] for path in includes} | {key.split(".")[0] for key in keys or [] if "." in key}
        for name in roots & row.keys():
            deeper_keys = beneath(name, keys or []) or None
            targets = [self.included(pointer, beneath(name, includes), deeper_keys) for pointer in as_list(row[name])]
            if isinstance(row[name], list):
                row[name] = [target for target in targets if target]
            elif targets[0]:
                row[name] = targets[0]
            else:
                del row[name]
        return row

    def included(self, pointer, includes, keys):
        class_name = pointer["className"]
        self.enter(class_name, "get", is_direct=False)
        record = self.store.records[class_name].get(pointer["objectId"])
        if not record or not self.reaches(record, "get"):
            self.reasons.add("included row is hidden")
            return None
        self.reasons.add("included row is shown")
        return {**self.presented(record, includes, keys), "__type": "Object", "className": class_name}

    def get(self, record, includes=(), keys=None):
        self.enter(record.class_name, "get")
        if not self.reaches(record, "get"):
            self.refusals.add(NOT_FOUND)
            return None
        return self.presented(record, includes, keys)

    def search(self, class_name, where, operation="find", is_direct=True):
        self.enter(class_name, operation, is_direct)
        matches = self.predicate(class_name, where)
        return [record for record in self.store.rows(class_name) if matches(record) and self.reaches(record, operation)]

    def ordered(self, class_name, records, order):
        for key in reversed(order):
            path = key.removeprefix("-")
            self.name(class_name, path)
            records = sorted(records, key=lambda record, path=path: record.value(path) or "", reverse=key != path)
        return records

    def predicate(self, class_name, where):
        tests = [self.clause(class_name, key, constraint) for key, constraint in where.items()]
        return lambda record: all(test(record) for test in tests)

    def clause(self, class_name, key, constraint):
        if key in ("$or", "$and", "$nor"):
            tests = [self.predicate(class_name, where) for where in constraint]
            combine = {"$or": any, "$and": all, "$nor": lambda results: not any(results)}[key]
            return lambda record: combine(test(record) for test in tests)
        if key == "$relatedTo":
            ids = self.members(constraint["object"], constraint["key"])
            return lambda record: record.id in ids
        self.name(class_name, key)
        is_operator = isinstance(constraint, dict) and "__type" not in constraint
        operator, operand = next(iter(constraint.items())) if is_operator else ("$eq", constraint)
        if operator == "$exists":
            return lambda record: (record.value(key) is not None) == operand
        if operator == "$gte":
            return lambda record: record.value(key) >= operand
        wanted = self.operand_values(operator, operand)
        is_negated = operator in ("$ne", "$notInQuery", "$dontSelect")
        return lambda record: any(value in wanted for value in self.values(record, key)) != is_negated

    def values(self, record, key):
        if target := self.store.relations[record.class_name].get(key):
            return [Record(target, member, {}).pointer for member in record.members.get(key, [])]
        return as_list(record.value(key))

    def operand_values(self, operator, operand):
        if operator in ("$eq", "$ne"):
            return [operand]
        query = operand.get("query", operand)
        records = self.search(query["className"], query["where"], is_direct=False)
        self.reasons.add("subquery finds rows" if records else "subquery finds nothing")
        if "key" not in operand:
            return [record.pointer for record in records]
        self.name(query["className"], operand["key"])
        return [record.value(operand["key"]) for record in records if record.value(operand["key"]) is not None]

    def members(self, pointer, key):
        class_name = pointer["className"]
        self.name(class_name, key)
        if code := self.class_refusal(class_name, "get"):
            self.optional_refusals.add(code)
        owner = self.store.records[class_name][pointer["objectId"]]
        if not self.reaches(owner, "get"):
            self.reasons.add("owner is hidden")
            return []
        self.reasons.add("owner is shown")
        return owner.members.get(key, [])

    # Writing.

    def change(self, record, operation):
        self.enter(record.class_name, operation)
        if not self.reaches(record, operation):
            self.refusals.add(NOT_THIS_USER if record.class_name == "_User" else NOT_FOUND)
            if operation == "addField":
                self.refusals.add(FORBIDDEN)

    def may_read(self, record, name, operation):
        return self.reaches(record, operation) and name not in self.hidden_in(record)

    # LiveQuery.

    def event(self, class_name, where, before, after):
        """What a subscriber is told of a write, or None. `before` is None for a new row, `after` for a deleted one."""
        self.enter(class_name, "find")
        matches = self.predicate(class_name, where)
        did_match, does_match = (bool(row and matches(row) and self.reaches(row, "find")) for row in (before, after))
        if self.refusals or not (did_match or does_match):
            return None
        if not before or not after:
            return {"op": "create" if after else "delete", "object": self.version(after or before)}
        op = "update" if did_match and does_match else "enter" if does_match else "leave"
        return {"op": op, "object": self.version(after), "original": self.version(before)}

    def version(self, record):
        label = {"__type": "Object", "className": record.class_name}
        if self.reaches(record, "find"):
            return {**self.shown(record), **label}
        self.reasons.add("version is cut")
        return {"objectId": record.id, **label}


def as_list(value):
    return value if isinstance(value, list) else [value]


def beneath(name, paths):
    return [path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}.")]
