/// The steps of a funnel that one event fits, as a bit for each. The first step is number 0.
struct StepSet: OptionSet, Hashable {
    let rawValue: UInt16

    init(rawValue: UInt16) { self.rawValue = rawValue }
    init(step: Int) { rawValue = 1 << step }

    var hasFirst: Bool { contains(StepSet(step: 0)) }

    /// Without the first step.
    var later: StepSet { subtracting(StepSet(step: 0)) }

    func forEachStep(_ visit: (Int) -> Void) {
        var remaining = rawValue
        while remaining != 0 {
            visit(remaining.trailingZeroBitCount)
            remaining &= remaining - 1
        }
    }
}
