import Storage

extension AudienceSplit {
    /// Puts each of the audience's next devices into an arm, or holds it for the launch. The holdout is left as it is.
    ///
    /// Choosing at random for each device would leave small arms unequal. So it takes a random sample of the right
    /// size, and gives each device to the arm that has fewer. That keeps the arms within one device of each other, both
    /// on each gateway and overall.
    mutating func assign(
        _ members: inout [AudienceMember], percent: Double, using random: inout some RandomNumberGenerator
    ) {
        let candidates = members.indices.filter { members[$0].record.state != .holdout }
        let quota = Self.testedCount(audienceSize: tested + held + candidates.count, percent: percent)
        for index in candidates.shuffled(using: &random) {
            if tested < quota {
                members[index].record.arm = nextArm(on: members[index].gateway, using: &random)
                tested += 1
            } else {
                members[index].record.state = .held
                held += 1
            }
        }
    }

    /// How many devices the two arms take together.
    static func testedCount(audienceSize: Int, percent: Double) -> Int {
        Int((Double(audienceSize) * percent / 100).rounded())
    }

    /// The arm that is behind on this gateway or, if they are level there, overall. A tie is broken at random.
    private mutating func nextArm(on gateway: GatewayKind, using random: inout some RandomNumberGenerator) -> Arm {
        let surplusOnGateway = surplusOfArmA[gateway.rawValue]
        let surplus = surplusOnGateway != 0 ? surplusOnGateway : surplusOfArmA.reduce(0, +)
        let isForA = surplus == 0 ? Bool.random(using: &random) : surplus < 0
        surplusOfArmA[gateway.rawValue] += isForA ? 1 : -1
        return isForA ? .a : .b
    }
}
