import ParseCore
import Storage

/// What a preview adds for an experiment.
struct ExperimentPreview {
    let experiment: Experiment
    /// Without the holdout.
    let audienceSize: Int
    let sampleSize: SampleSize
    let hasGoal: Bool

    private var recommendedPercent: Int {
        experiment.differsInTime ? 100 : sampleSize.percent(ofAudience: audienceSize)
    }
    /// The number of devices in both arms together.
    private var tested: Int {
        AudienceSplit.testedCount(audienceSize: audienceSize, percent: experiment.percent ?? Double(recommendedPercent))
    }

    var fields: JSONObject {
        ["recommendedPercent": JSON(recommendedPercent), "launchGroup": JSON(audienceSize - tested)]
    }

    var warnings: [String] {
        let needed = sampleSize.devicesInEachArm
        let rate = hasGoal ? "conversion rate" : "open rate"
        let tooSmall =
            "Each arm gets about \(tested / 2) devices, but needs about \(needed) to detect a 20 % higher \(rate)."
        return (tested / 2 < needed ? [tooSmall] : [])
            + sharedTranslations.map { "Both arms send the same in the translation \($0.name.quoted)." }
    }

    /// The translations in which the arms do not differ, which spoils a test of two messages.
    private var sharedTranslations: [Message.Translation] {
        guard !experiment.differsInTime else { return [] }
        let other = experiment.b.message
        return experiment.a.message.translations.filter {
            $0.data == other.translations[other.translationIndex(for: $0.locale)].data
        }
    }
}
