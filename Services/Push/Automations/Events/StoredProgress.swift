import ParseCore
import Storage

/// How a `DeviceProgress` is stored. A part that cannot be read is left out, so that it stops no other device.
extension DeviceProgress {
    init(storedForm json: JSONObject) {
        self.init()
        waits = (json["waits"]?.array ?? []).compactMap { wait in
            guard let event = wait["event"]?.string, let at = time(wait["at"]), let dueAt = time(wait["due"]) else {
                return nil
            }
            return Wait(
                event: event, key: wait["key"] ?? .null, triggeredAt: at, dueAt: dueAt,
                dimensions: wait["dimensions"]?.object ?? [:])
        }
        cancellations = (json["cancels"]?.array ?? []).compactMap { cancellation in
            time(cancellation["at"]).map { Cancellation(key: cancellation["key"] ?? .null, at: $0) }
        }
        sends = (json["sends"]?.array ?? []).compactMap { send in
            guard let triggeredAt = time(send["triggered"]), let at = time(send["at"]) else { return nil }
            return Send(
                key: send["key"] ?? .null, triggeredAt: triggeredAt, at: at,
                campaign: send["campaign"]?.int.map(Int64.init))
        }
        windows = (json["windows"]?.array ?? []).compactMap { window in
            time(window["at"]).map { Window(key: window["key"] ?? .null, openedAt: $0) }
        }
        wasEverSent = json["sent"] == true
        lastDecision = json["last"].flatMap(Decision.init(storedForm:))
    }

    func row(installation: Int64) -> AutomationDevice {
        var json = JSONObject()
        json["waits"] = list(waits) { wait in
            [
                "event": .string(wait.event), "key": wait.key, "at": stored(wait.triggeredAt),
                "due": stored(wait.dueAt),
                "dimensions": .object(wait.dimensions),
            ]
        }
        json["cancels"] = list(cancellations) { ["key": $0.key, "at": stored($0.at)] }
        json["sends"] = list(sends) { send in
            [
                "key": send.key, "triggered": stored(send.triggeredAt), "at": stored(send.at),
                "campaign": send.campaign.map { JSON($0) } ?? .null,
            ]
        }
        json["windows"] = list(windows) { ["key": $0.key, "at": stored($0.openedAt)] }
        json["sent"] = wasEverSent ? true : nil
        json["last"] = lastDecision?.storedForm
        return AutomationDevice(installation: installation, dueAt: dueAt, waitingTriggers: waits.count, progress: json)
    }
}

extension DeviceProgress.Decision {
    fileprivate init?(storedForm json: JSON) {
        if let campaign = json["campaign"]?.int {
            self = .queued(campaign: Int64(campaign))
        } else if let at = time(json["at"]) {
            let reason = json["reason"]?.string
            self =
                reason.map { .passedOver(reason: $0, at: at) } ?? .cancelled(at: at)
        } else {
            return nil
        }
    }

    fileprivate var storedForm: JSON {
        switch self {
        case .queued(let campaign): ["campaign": JSON(campaign)]
        case .cancelled(let at): ["at": stored(at)]
        case .passedOver(let reason, let at): ["reason": .string(reason), "at": stored(at)]
        }
    }
}

private func stored(_ time: Timestamp) -> JSON { JSON(time.milliseconds) }

private func time(_ json: JSON?) -> Timestamp? { json?.int.map { Timestamp(milliseconds: Int64($0)) } }

private func list<Item>(_ items: [Item], _ storedForm: (Item) -> JSON) -> JSON? {
    items.isEmpty ? nil : .array(items.map(storedForm))
}
