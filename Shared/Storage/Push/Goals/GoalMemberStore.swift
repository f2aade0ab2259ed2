/// Keeps an automation's **members**: the devices that have had a window in it, under this goal or an earlier one. Each row
/// names the last measurement that has counted the device.
///
/// A push has each device once, and needs no such rows.
package struct GoalMemberStore {
    let connection: any Connection

    /// Makes the installations members, and returns those that the measurement had not counted yet.
    package func add(_ keys: Set<Int64>, automation: Int64, measurement: Int64) throws -> Set<Int64> {
        var batch = RowBatch(["installation": .integer, "automation": .integer, "measurement": .integer])
        for key in keys.sorted() { batch.append(key, automation, measurement) }
        let added = try connection.insert(
            batch, into: "goal_member",
            onConflict: """
                ON CONFLICT (installation, automation) DO UPDATE SET measurement = excluded.measurement
                WHERE goal_member.measurement != excluded.measurement
                """, returning: "installation"
        ) { $0.int64("installation") }
        return Set(added)
    }

    /// Those of the installations that are members.
    package func existing(among keys: [Int64], automation: Int64) throws -> Set<Int64> {
        let found = try connection.rows(where: "installation", isAnyOf: keys, type: .integer) { isWanted in
            "SELECT installation FROM goal_member WHERE \(isWanted) AND automation = \(automation)"
        } decode: {
            $0.int64("installation")
        }
        return Set(found)
    }

    /// The keys of the measurements that have counted the installation last.
    package func measurements(of installation: Int64) throws -> Set<Int64> {
        Set(try connection.integers("SELECT measurement FROM goal_member WHERE installation = \(installation)"))
    }

    /// Deletes up to `limit` of an automation's members, and returns whether more may be left.
    package func deleteSome(automation: Int64, limit: Int) throws -> Bool {
        let keys = try connection.integers(
            "SELECT installation FROM goal_member WHERE automation = \(automation) LIMIT \(limit)")
        var batch = RowBatch(["installation": .integer, "automation": .integer])
        for key in keys { batch.append(key, automation) }
        try connection.delete(batch, from: "goal_member")
        return keys.count == limit
    }
}
