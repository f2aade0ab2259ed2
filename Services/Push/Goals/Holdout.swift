import Cryptography
import ParseCore
import Storage

/// Chooses the devices that a push is not sent to.
///
/// It only sees devices that would otherwise be targeted, so the two groups differ by chance alone.
enum Holdout {
    /// A random sample of the exact size. `offset`, from 0 to 1, decides which way that size is rounded, so that even the
    /// only device of a push is held out with the right chance.
    case sample(percent: Double, offset: Double, devicesSoFar: Int)
    /// The same devices every time.
    case fixed(FixedHoldout)

    /// The reason in such a device's outcome.
    static let reason = "Holdout"

    /// The holdout for the rest of a campaign's audience, or nil if none is drawn.
    init?(of campaign: Campaign, pushId: String, request: PushRequest, in tables: PushTables) throws {
        guard let percent = request.holdoutPercent else { return nil }
        // A launch takes over its experiment's holdout.
        if case .launchGroup = request.audience { return nil }
        if let link = campaign.automation, let automation = try tables.automations.find(keys: [link.automation]).first {
            self = .fixed(FixedHoldout(of: automation, percent: percent))
        } else {
            let others = (campaign.heldOut ?? 0) + (campaign.experiment?.split.held ?? 0)
            self = .sample(
                percent: percent, offset: Double(fractionByHashing: pushId),
                devicesSoFar: campaign.counts.total.targeted + others)
        }
    }

    /// Marks those of the audience's next devices that are held out.
    mutating func draw(from members: inout [AudienceMember]) {
        switch self {
        case .sample(let percent, let offset, let devicesSoFar):
            func size(among devices: Int) -> Int { Int(Double(devices) * percent / 100 + offset) }
            let count = size(among: devicesSoFar + members.count) - size(among: devicesSoFar)
            for index in members.indices.shuffled().prefix(count) { members[index].record.state = .holdout }
            self = .sample(percent: percent, offset: offset, devicesSoFar: devicesSoFar + members.count)
        case .fixed(let holdout):
            for index in members.indices where holdout.contains(members[index].record.installation) {
                members[index].record.state = .holdout
            }
        }
    }
}

/// An automation's holdout. A hash decides, so nothing has to be stored for a device to stay in its group.
struct FixedHoldout {
    private let automationId: String
    private let percent: Double

    init(of automation: Automation, percent: Double?) {
        automationId = automation.objectId
        self.percent = percent ?? 0
    }

    func contains(_ installation: Int64) -> Bool {
        percent > 0 && Double(fractionByHashing: "\(automationId) \(installation)") * 100 < percent
    }

    func group(of installation: Int64) -> GoalGroup { contains(installation) ? .holdout : .targeted }
}

extension Double {
    /// A number from 0 to below 1 that is spread evenly, and is the same in every process.
    fileprivate init(fractionByHashing text: String) {
        self = Digest.sha256(Array(text.utf8)).prefix(4).reduce(0) { ($0 + Double($1)) / 256 }
    }
}
