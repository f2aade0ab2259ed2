import ConfigModel
import ParseCore
import Storage

extension Snapshot {
    /// The parameter's entry in `GET /config/explain`: its value for the subject, and why earlier rules were skipped.
    ///
    /// - Parameter participants: What the running experiments have stored of the subject, by their object ids.
    func explanation(
        ofParameter position: Int, for subject: RuleSubject, as participants: [String: Participant], now: Timestamp
    ) -> JSON {
        let (name, parameter) = document.entries[position]
        let source = evaluate([position], for: subject, now: now).sources[0]
        let rule = source == .treatment ? nil : matchingRule(ofParameter: position, for: subject, now: now)
        var skipped: [JSON] = []
        for (index, earlier) in rules[position].prefix(source == .treatment ? 0 : rule ?? .max).enumerated() {
            guard let mismatch = earlier.mismatch(for: subject, parameter: name, now: now) else { continue }
            skipped.append(.object(mismatch.json.merging(["rule": JSON(index)])))
        }
        var json: JSONObject = [
            "value": value(ofParameter: position, from: source), "rule": rule.map(JSON.init) ?? .null,
            "masterKeyOnly": .bool(parameter.isSecret),
        ]
        if rules[position].contains(where: { $0.percent != nil }) {
            json["percentile"] = .number(subject.percentile(for: name))
        }
        json["skipped"] = skipped.isEmpty ? nil : .array(skipped)
        json["experiment"] = experiments[position].map {
            $0.explanation(for: subject, as: participants[$0.objectId], now: now)
        }
        return .object(json)
    }
}

extension ServedExperiment {
    fileprivate func explanation(for subject: RuleSubject, as participant: Participant?, now: Timestamp) -> JSON {
        let group = group(of: subject, now: now)
        var json: JSONObject = [
            "objectId": .string(objectId),
            "percentile": .number(draw.percentile(of: subject.installationId)),
            "group": group.map { JSON.string($0.name) } ?? .null,
            "firstReadAt": participant?.firstReadAt.map { JSON.string($0.iso) } ?? .null,
            "converted": .bool(participant?.hasConverted ?? false),
            "guarded": .bool(participant?.isGuarded ?? false),
        ]
        if group == nil {
            json = json.merging((rule.whereMismatch(for: subject, now: now) ?? .outsidePercent).json)
        } else if participant?.firstReadAt == nil {
            json["reason"] = subject.key == nil ? "NotRegistered" : "NoReadYet"
        }
        return .object(json)
    }
}

extension ConfigRule.Mismatch {
    fileprivate var json: JSONObject {
        switch self {
        case .noInstallation: ["reason": "NoInstallation"]
        case .excluded(let clause): ["reason": "DoesNotMatch", "excludedBy": clause]
        case .outsidePercent: ["reason": "OutsidePercent"]
        }
    }
}
