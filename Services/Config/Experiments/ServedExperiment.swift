import ConfigModel
import ParseCore
import Storage

/// A running experiment, compiled for config reads. It is a class so that a read does not copy its rule.
final class ServedExperiment: Sendable {
    let objectId: String
    /// The treatment's value, and the `where` of both groups.
    let rule: ConfigRule
    let draw: ExperimentDraw

    init(_ experiment: RunningExperiment, limits: Limits, now: Timestamp) throws(ParseError) {
        objectId = experiment.objectId
        rule = try ConfigRule(.object(experiment.rule), limits: limits, now: now)
        draw = ExperimentDraw(objectId: objectId, percent: rule.percent ?? 0)
    }

    func group(of subject: RuleSubject, now: Timestamp) -> ConfigExperiment.Group? {
        guard let group = draw.group(of: subject.installationId) else { return nil }
        return isExcluded(subject, now: now) && !subject.joinedExperiments.contains(objectId) ? nil : group
    }

    /// Whether the subject gets the treatment only if it has joined at a time when it matched `where`.
    func dependsOnJoining(_ subject: RuleSubject, now: Timestamp) -> Bool {
        draw.group(of: subject.installationId) == .treatment && isExcluded(subject, now: now)
    }

    private func isExcluded(_ subject: RuleSubject, now: Timestamp) -> Bool {
        rule.needsInstallation && rule.whereMismatch(for: subject, now: now) != nil
    }
}
