import AnalyticsModel
import ParseCore
import Storage

extension Rate {
    /// The open rate of the latest pushes together. Those without an alert are left out, since nobody can open them.
    init(ofRecentOpensIn tables: PushTables) throws {
        self.init(0, of: 0)
        for push in try PushFinder(tables).list(limit: 200)
        where push.status.text("pushHash") != Message.hashWithoutAlert {
            let total = push.campaign.counts.total
            successes += total.opened
            devices += total.sent
        }
    }
}
