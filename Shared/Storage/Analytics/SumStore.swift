import ParseCore

/// An addition to the sums. With the empty dimension it has no amounts, and counts the events whose amounts the other
/// deltas of its transaction hold.
package struct SumDelta: Sendable {
    package let event: Int64
    package let dimension: String
    package let quarterHour: Int
    package let total: AmountTotal

    package init(event: Int64, dimension: String, quarterHour: Int, total: AmountTotal) {
        self.event = event
        self.dimension = dimension
        self.quarterHour = quarterHour
        self.total = total
    }

    fileprivate func cell(in bucket: TimeBucket) -> RollupStore.Cell {
        RollupStore.Cell(
            key: RollupStore.Key(event: event, dimension: dimension, value: ""), bucket: bucket,
            period: bucket.period(of: TimeBucket.quarterHour.start(of: quarterHour)))
    }
}

/// The sum of each dimension's amounts, for every quarter hour and every UTC day, and the deltas that have yet to be
/// folded into those.
package struct SumStore {
    /// The amounts of one period, or a part of them.
    package struct Sum: Sendable {
        package let start: Timestamp
        package let total: AmountTotal

        package init(start: Timestamp, total: AmountTotal) {
            self.start = start
            self.total = total
        }
    }

    let connection: any Connection

    /// Returns the sums of the periods in `times`, with what is not folded yet. A period can have several, which add up.
    package func sums(event: Int64, dimension: String, bucket: TimeBucket, in times: Range<Timestamp>) throws -> [Sum] {
        let quarterHour = TimeBucket.quarterHour
        let sql: SQL = """
            SELECT period * span AS start, count, amount FROM rollup_sum
            WHERE event = \(event) AND dimension = \(dimension) AND span = \(bucket.rawValue)
            AND period >= \(bucket.period(of: times.lowerBound)) AND period < \(bucket.period(of: times.upperBound))
            UNION ALL SELECT quarter_hour * 900000, count, amount FROM sum_delta
            WHERE event = \(event) AND dimension = \(dimension)
            AND quarter_hour >= \(quarterHour.period(of: times.lowerBound))
            AND quarter_hour < \(quarterHour.period(of: times.upperBound))
            """
        return try connection.rows(sql) { Sum(start: bucket.roundingDown($0.time("start")), total: try Self.total($0)) }
    }

    /// No other transaction may be changing the sums. They are added here, since SQLite has no exact decimals.
    package func add(_ deltas: [SumDelta]) throws {
        var totals: [RollupStore.Cell: AmountTotal] = [:]
        for delta in deltas {
            totals[delta.cell(in: .day), default: AmountTotal()] += delta.total
            // The events themselves are counted only by day, so that those without amounts cost next to nothing.
            if !delta.dimension.isEmpty { totals[delta.cell(in: .quarterHour), default: AmountTotal()] += delta.total }
        }
        let cells = totals.keys.sorted()
        var batch = RowBatch([
            "event": .integer, "dimension": .bytes, "span": .integer, "period": .integer, "count": .integer,
            "amount": .bytes,
        ])
        for (cell, stored) in zip(cells, try stored(in: cells)) {
            var total = totals[cell] ?? AmountTotal()
            total += stored
            batch.append(
                cell.key.event, cell.key.dimension, cell.bucket.rawValue, cell.period, total.count,
                total.sum.description)
        }
        let replacement: SQL = """
            ON CONFLICT (event, dimension, span, period) DO UPDATE SET count = excluded.count, amount = excluded.amount
            """
        try connection.insert(batch, into: "rollup_sum", onConflict: replacement)
    }

    /// It waits for no other writer.
    package func appendDeltas(_ deltas: [SumDelta]) throws {
        var batch = RowBatch([
            "event": .integer, "dimension": .bytes, "quarter_hour": .integer, "count": .integer, "amount": .bytes,
        ])
        for delta in deltas {
            batch.append(
                delta.event, delta.dimension, delta.quarterHour, delta.total.count, delta.total.sum.description)
        }
        try connection.insert(batch, into: "sum_delta")
    }

    /// Removes up to `limit` of the oldest deltas, and returns them.
    package func takeDeltas(limit: Int) throws -> [SumDelta] {
        let lastId: SQL = "SELECT max(id) FROM (SELECT id FROM sum_delta ORDER BY id LIMIT \(limit)) oldest"
        let columns: SQL = "event, dimension, quarter_hour, count, amount"
        return try connection.rows("DELETE FROM sum_delta WHERE id <= (\(lastId)) RETURNING \(columns)") { row in
            SumDelta(
                event: row.int64("event"), dimension: row.text("dimension"), quarterHour: row.int("quarter_hour"),
                total: try Self.total(row))
        }
    }

    /// Removes up to `limit` of an event's rows, and returns how many.
    func remove(event: Int64, limit: Int) throws -> Int {
        var keys = RowBatch(["event": .integer, "dimension": .bytes, "span": .integer, "period": .integer])
        let sql: SQL = "SELECT dimension, span, period FROM rollup_sum WHERE event = \(event) LIMIT \(limit)"
        try connection.forEachRow(sql) { row in
            keys.append(event, row.bytes("dimension"), row.int64("span"), row.int64("period"))
        }
        try connection.delete(keys, from: "rollup_sum")
        return keys.rows.count
    }

    private func stored(in cells: [RollupStore.Cell]) throws -> [AmountTotal] {
        var batch = RowBatch(["event": .integer, "dimension": .bytes, "span": .integer, "period": .integer])
        for cell in cells { batch.append(cell.key.event, cell.key.dimension, cell.bucket.rawValue, cell.period) }
        // With its limit, the query cannot become a join that reads the whole table.
        let found = try connection.rows(forEach: batch) { given in
            """
            SELECT count, amount FROM rollup_sum WHERE event = \(given["event"]) AND dimension = \(given["dimension"])
            AND span = \(given["span"]) AND period = \(given["period"]) LIMIT 1
            """
        } decode: { row in
            try Self.total(row)
        }
        return found.map { $0.first ?? AmountTotal() }
    }

    private static func total(_ row: any Row) throws -> AmountTotal {
        guard let sum = Amount(stored: row.text("amount")) else {
            throw StorageError(.failed, "A stored sum is damaged.")
        }
        return AmountTotal(count: row.int("count"), sum: sum)
    }
}

extension AnalyticsTables {
    package var sums: SumStore { SumStore(connection: connection) }
}
