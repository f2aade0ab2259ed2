import HTTP
import ParseCore
import Storage

extension JSONObject {
    /// Creates the body of a trigger's call, without the fields that describe the caller.
    package init(_ trigger: Trigger, on triggerClass: TriggerClass, object: JSON, original: JSON? = nil) {
        func labelled(_ row: JSON) -> JSON {
            .object((row.object ?? [:]).merging(["className": .string(triggerClass.name)]))
        }
        self = ["triggerName": .string(trigger.rawValue), "object": labelled(object)]
        self["original"] = original.map(labelled)
    }
}

extension ParseRequest {
    /// The fields of a webhook's call that describe the caller. The caller's keys are left out, as a hook needs none.
    package var callerForWebhook: JSONObject {
        let headers = original.headers.filter { name, _ in
            !name.hasSuffix("authorization") && !(name.hasPrefix("x-parse-") && name.hasSuffix("-key"))
        }
        var fields: JSONObject = [
            "master": .bool(isMaster), "ip": .string((clientAddress ?? original.peer).description),
            "headers": .object(JSONObject(headers.map { ($0, .string($1)) })),
            "context": header("x-parse-cloud-context").flatMap { try? JSON(parsing: $0) } ?? [:],
        ]
        fields["installationId"] = header("x-parse-installation-id").map(JSON.string)
        fields["user"] = caller.user.map(JSON.object)
        return fields
    }
}
