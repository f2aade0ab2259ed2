import ParseCore
import Storage

/// An experiment as a version of the config holds it: all that is needed to serve it.
package struct RunningExperiment: Equatable, Sendable {
    package let objectId: String
    /// The treatment's `value`, `percent` and `where`, in the form of a rule.
    package let rule: JSONObject

    package init(objectId: String, rule: JSONObject) {
        self.objectId = objectId
        self.rule = rule
    }

    init?(_ json: JSON?) {
        guard let object = json?.object, let objectId = object["objectId"]?.string else { return nil }
        self.init(objectId: objectId, rule: object.filter { $0.key != "objectId" })
    }

    var json: JSON { .object((["objectId": .string(objectId)] as JSONObject).merging(rule)) }
}

extension ConfigDocument {
    /// This document with one parameter changed, if it has that.
    package func changing(_ name: String, _ change: (inout ConfigParameter) -> Void) -> ConfigDocument {
        guard let position = position(of: name) else { return self }
        var entries = entries
        change(&entries[position].parameter)
        return ConfigDocument(entries)
    }

    /// This document with only those of its experiments that `other` has too.
    package func keepingExperiments(of other: ConfigDocument) -> ConfigDocument {
        ConfigDocument(
            entries.map { name, parameter in
                var parameter = parameter
                if parameter.experiment != other[name]?.experiment { parameter.experiment = nil }
                return (name, parameter)
            })
    }
}

extension ConfigVersionStore {
    /// Brings the experiments' rows in line with a version that is being appended. Every writer of a version calls it.
    ///
    /// - Parameter reason: Why those that `new` lacks have ended. Without it, the change of the parameter tells.
    package func updateExperiments(
        from old: ConfigDocument, to new: ConfigDocument, version: Int, reason: ConfigExperiment.EndReason? = nil
    ) throws {
        let touched = old.differences(to: new).compactMap { $0.old?.experiment?.objectId }
        for experiment in try experiments.lock(objectIds: touched) where experiment.state == .running {
            let parameter = new[experiment.parameter]
            if parameter?.experiment?.objectId == experiment.objectId {
                try experiments.noteControlChange(of: experiment, in: version)
            } else {
                let cause = reason ?? (parameter == nil ? .parameterDeleted : .madeSecret)
                try experiments.end(experiment, reason: cause, version: version)
            }
        }
    }
}
