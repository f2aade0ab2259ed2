import ParseCore

/// Reads and writes campaigns and their requests.
///
/// The lock on a campaign's row also guards its chunks, its queue entries and its request. A write takes it before it
/// reads those.
package struct CampaignStore {
    let connection: any Connection
    /// A campaign's **owner** is the process that saved it last.
    let processId: Int64

    package func insert(_ request: CampaignRequest, key: Int64) throws {
        try connection.execute(
            """
            INSERT INTO campaign_request (campaign, object_id, created_at, body, audience)
            VALUES (\(key), \(request.objectId), \(request.createdAt), \(JSON.object(request.body)),
                \(request.audience?.storedForm))
            """)
    }

    /// The campaign must be locked, and must have no audience yet.
    package func replace(_ request: CampaignRequest, key: Int64) throws {
        try connection.execute(
            """
            UPDATE campaign_request SET created_at = \(request.createdAt), body = \(JSON.object(request.body))
            WHERE campaign = \(key)
            """)
    }

    /// The first save of a campaign inserts it.
    package func save(_ campaign: Campaign) throws {
        assert(campaign.isLocked || !campaign.isStored, "A campaign must be locked before it is changed.")
        let columns = Self.changingColumns
        let values = changingValues(campaign)
        try connection.execute(
            campaign.isStored
                ? "UPDATE campaign SET (\(columns)) = (\(values)) WHERE id = \(campaign.key)"
                : "INSERT INTO campaign (id, \(columns)) VALUES (\(campaign.key), \(values))")
    }

    package func find(key: Int64) throws -> Campaign? { try select("id = \(key)").first }

    /// Those of the campaigns that exist, by their keys.
    package func find(keys: [Int64]) throws -> [Int64: Campaign] {
        keys.isEmpty ? [:] : Self.byKey(try select("id IN \(list: keys)"))
    }

    /// Waits for the campaign's other writers, and returns it as they have left it.
    package func lock(key: Int64) throws -> Campaign? { try selectLocked("id = \(key) \(connection.forUpdate)").first }

    /// Locks those of the campaigns that no other transaction has locked. A write that serves many campaigns must not
    /// keep them all waiting for one.
    package func lockIfFree(keys: [Int64]) throws -> CampaignLocks {
        guard !keys.isEmpty else { return CampaignLocks(locked: [:], busy: []) }
        let locked = Self.byKey(try selectLocked(isFree(keys)))
        let others = keys.filter { locked[$0] == nil }
        let busy = others.isEmpty ? [] : try connection.integers("SELECT id FROM campaign WHERE id IN \(list: others)")
        return CampaignLocks(locked: locked, busy: Set(busy))
    }

    /// Sends ahead the query of `lockIfFree`. Whatever is read after this call is read under the locks.
    package func prefetchLocks(keys: [Int64]) throws { try connection.prefetch([Self.query(isFree(keys))]) }

    private func isFree(_ keys: [Int64]) -> SQL { "id IN \(list: keys) \(connection.forUpdateSkipLocked)" }

    /// The campaigns whose keys are below `key`, newest first. One whose status row is deleted is left out.
    package func list(before key: Int64, state: Campaign.State?, limit: Int) throws -> [Campaign] {
        let inState: SQL = state.map { "AND state = \($0.rawValue)" } ?? ""
        return try select(
            "id < \(key) \(inState) AND EXISTS (SELECT 1 FROM push_status WHERE id = campaign.id) ORDER BY id DESC LIMIT \(limit)"
        )
    }

    /// The campaigns that are waiting to be planned, or partly planned, soonest first.
    package func awaitingPlanning(in queue: Campaign.PlanningQueue, limit: Int) throws -> [(
        key: Int64, planAt: Timestamp
    )] {
        let sql: SQL = """
            SELECT id, plan_at FROM campaign WHERE planning_queue = \(queue.rawValue) AND plan_at IS NOT NULL
            ORDER BY plan_at LIMIT \(limit)
            """
        return try connection.rows(sql) { (key: $0.int64("id"), planAt: $0.time("plan_at")) }
    }

    /// The running campaigns that were last saved at a later time than `time`.
    package func keys(runningAndUpdatedAfter time: Timestamp) throws -> [Int64] {
        try connection.integers(
            "SELECT id FROM campaign WHERE state = \(Campaign.State.running.rawValue) AND updated_at > \(time)")
    }

    /// Marks a campaign, so that a later push with the same `supersede_key` can find and cancel it.
    package func set(supersedeKey: String?, key: Int64) throws {
        try connection.execute("UPDATE campaign SET supersede_key = \(supersedeKey) WHERE id = \(key)")
    }

    /// Makes other pushes with this `supersede_key` wait. Call it before locking any campaign.
    package func lock(supersedeKey: String) throws { try connection.lock([LockName("supersede key", supersedeKey)]) }

    /// Takes `supersedeKey` from the campaigns that hold it, and returns them, locked.
    package func takeSupersedeKey(_ supersedeKey: String) throws -> [Campaign] {
        let holders = try selectLocked("supersede_key = \(supersedeKey) \(connection.forUpdate)")
        try connection.execute("UPDATE campaign SET supersede_key = NULL WHERE supersede_key = \(supersedeKey)")
        return holders
    }

    /// Locks up to `limit` campaigns that ended in that time, and returns their keys.
    package func lockIfFree(endedIn times: Range<Timestamp>, limit: Int) throws -> [Int64] {
        try connection.integers(
            """
            SELECT id FROM campaign WHERE ended_at >= \(times.lowerBound) AND ended_at < \(times.upperBound)
            ORDER BY ended_at LIMIT \(limit) \(connection.forUpdateSkipLocked)
            """)
    }

    package func request(key: Int64) throws -> CampaignRequest? {
        let sql: SQL = "SELECT object_id, created_at, body, audience FROM campaign_request WHERE campaign = \(key)"
        return try connection.row(sql) { row in
            CampaignRequest(
                objectId: row.text("object_id"), createdAt: row.time("created_at"),
                body: try row.json("body").object ?? [:],
                audience: row.isNull("audience") ? nil : ResolvedAudienceQuery(storedForm: try row.json("audience")))
        }
    }

    package func objectId(key: Int64) throws -> String? {
        try connection.text(Self.objectIdQuery(key: key))
    }

    /// Sends ahead the queries of `objectId`.
    package func prefetchObjectIds(keys: [Int64]) throws { try connection.prefetch(keys.map(Self.objectIdQuery)) }

    private static func objectIdQuery(key: Int64) -> SQL {
        "SELECT object_id FROM campaign_request WHERE campaign = \(key)"
    }

    /// Stores the campaign's audience. Returns false, and changes nothing, if it has one already.
    package func saveIfAbsent(_ audience: ResolvedAudienceQuery, key: Int64) throws -> Bool {
        try connection.changes(
            "UPDATE campaign_request SET audience = \(audience.storedForm) WHERE campaign = \(key) AND audience IS NULL"
        ) == 1
    }

    /// Deletes the campaigns and all that belongs to them but their chunks, which the caller must delete first.
    package func delete(keys: [Int64]) throws {
        for table: SQL in ["feed", "push_hash", "automation_campaign", "campaign_request"] {
            try connection.execute("DELETE FROM \(table) WHERE campaign IN \(list: keys)")
        }
        try BehaviourSetStore(connection: connection).release(campaigns: keys)
        try GoalMeasurementStore(connection: connection).remove(campaigns: keys)
        try connection.execute("DELETE FROM campaign WHERE id IN \(list: keys)")
    }

    private static let changingColumns: SQL = "state, plan_at, planning_queue, ended_at, updated_at, progress, owner"

    private func changingValues(_ campaign: Campaign) -> SQL {
        // These keys are part of the stored format, so some differ from the names of the properties.
        var progress: JSONObject = [
            "tally": campaign.counts.storedForm, "planAt": JSON(campaign.planAt.milliseconds),
            "pace": JSON(campaign.rateSchedule.reservedUntilMicroseconds), "hasStarted": .bool(campaign.hasStarted),
            "refusals": .object(campaign.configurationErrors),
        ]
        if case .inProgress(let cursor) = campaign.planning { progress["planCursor"] = JSON(cursor) }
        if campaign.edits > 0 { progress["edits"] = JSON(campaign.edits) }
        progress["resumedAt"] = campaign.resumedAt.map { JSON($0.milliseconds) }
        progress["experiment"] = campaign.experiment?.storedForm
        progress["automation"] = campaign.automation?.storedForm
        progress["hasGoal"] = campaign.hasGoal ? true : nil
        progress["holdout"] = campaign.heldOut.map { JSON($0) }
        progress["cause"] = campaign.endReason.map(JSON.string)
        progress["delay"] = campaign.delayReason.map(JSON.string)
        // The column is null unless there is planning to do, which keeps other campaigns out of `awaitingPlanning`.
        let planAt = campaign.state.isActive && campaign.planning != .complete ? campaign.planAt : nil
        return """
            \(campaign.state.rawValue), \(planAt), \(campaign.planningQueue.rawValue), \(campaign.endedAt),
            \(campaign.updatedAt), \(JSON.object(progress)), \(processId)
            """
    }

    private static func query(_ condition: SQL) -> SQL {
        "SELECT id, state, ended_at, updated_at, progress, planning_queue FROM campaign WHERE \(condition)"
    }

    private func select(_ condition: SQL) throws -> [Campaign] {
        try connection.rows(Self.query(condition), Campaign.init(row:))
    }

    private func selectLocked(_ condition: SQL) throws -> [Campaign] {
        var campaigns = try select(condition)
        for index in campaigns.indices { campaigns[index].isLocked = true }
        return campaigns
    }

    private static func byKey(_ campaigns: [Campaign]) -> [Int64: Campaign] {
        Dictionary(campaigns.map { ($0.key, $0) }) { first, _ in first }
    }
}

/// What an attempt to lock several campaigns has found. A campaign that is in neither does not exist.
package struct CampaignLocks {
    /// How long to wait before trying a busy campaign again.
    package static let retryDelay = Duration.milliseconds(3)

    package let locked: [Int64: Campaign]
    /// The keys of those that another transaction has locked.
    package let busy: Set<Int64>
}

extension Campaign {
    /// A campaign whose JSON is damaged is read as failed, so that the others can still be listed and sent.
    fileprivate init(row: any Row) {
        let progress = (try? row.json("progress")) ?? .null
        self.init(
            key: row.int64("id"), state: State(rawValue: row.text("state")) ?? .failed,
            planAt: progress["planAt"]?.storedTime ?? .epoch, now: row.time("updated_at"))
        isStored = true
        endedAt = row.optionalTime("ended_at")
        planningQueue = PlanningQueue(rawValue: row.int("planning_queue")) ?? .new
        counts = DeliveryCounts(storedForm: progress["tally"])
        experiment = progress["experiment"].map(ExperimentState.init(storedForm:))
        automation = progress["automation"].map(AutomationLink.init(storedForm:))
        hasGoal = progress["hasGoal"] == true
        heldOut = progress["holdout"]?.int
        planning = progress["planCursor"]?.storedInt64.map { .inProgress(cursor: $0) } ?? .complete
        rateSchedule = RateSchedule(reservedUntilMicroseconds: progress["pace"]?.storedInt64 ?? 0)
        edits = progress["edits"]?.int ?? 0
        hasStarted = progress["hasStarted"] == true
        resumedAt = progress["resumedAt"]?.storedTime
        endReason = progress["cause"]?.string
        delayReason = progress["delay"]?.string
        configurationErrors = progress["refusals"]?.object ?? [:]
        if progress.object == nil {
            state = .failed
            endReason = "The stored totals of this push are damaged."
        }
    }
}
