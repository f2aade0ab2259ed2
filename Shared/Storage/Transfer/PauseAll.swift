extension PushTables {
    /// Pauses every scheduled or running push, and returns how many there were.
    func pauseAllCampaigns() throws -> Int {
        let active = try Campaign.State.allCases.filter(\.isActive).flatMap {
            try connection.integers("SELECT id FROM campaign WHERE state = \($0.rawValue)")
        }
        for key in active {
            guard var campaign = try campaigns.find(key: key) else { continue }
            (campaign.state, campaign.updatedAt) = (.paused, now)
            try campaigns.save(campaign)
        }
        try connection.execute("UPDATE feed SET due_at = NULL")
        return active.count
    }
}
