import AnalyticsModel
import Storage

/// The control is group A, and the treatment group B.
extension ConfigExperiment.Counts {
    var goalComparison: RateComparison {
        RateComparison(
            a: Rate(control.converted, of: control.devices), b: Rate(treatment.converted, of: treatment.devices))
    }

    var guardComparison: RateComparison {
        RateComparison(a: Rate(control.guarded, of: control.devices), b: Rate(treatment.guarded, of: treatment.devices))
    }

    /// Whether the treatment has to be rolled back. Uneven groups do not excuse it, as they would a winner: the harm
    /// itself may be what makes them uneven, and a needless rollback costs little.
    var tripsGuard: Bool { guardComparison.higherGroup == .b }
}
