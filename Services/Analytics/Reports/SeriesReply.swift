import ParseCore
import Storage

/// The body of `GET /analytics/series`.
///
/// It is written piece by piece. As one JSON value the points would take ten times their size, and a sum would be
/// rounded to a `Double`.
struct SeriesReply {
    private let series: [SeriesTable.Series]
    private let report: SeriesReport

    /// - Parameter series: Those with the most events first.
    init(_ series: [SeriesTable.Series], of report: SeriesReport) {
        self.series = series
        self.report = report
    }

    var bytes: [UInt8] {
        var head: JSONObject = [
            "from": .string(report.range.lowerBound.iso), "to": .string(report.range.upperBound.iso),
        ]
        head["completeFrom"] = report.completeFrom.map { .string($0.iso) }
        let takesAmounts = report.query.measure.takesAmounts
        if takesAmounts { head["skipped"] = JSON(series.map(Self.skipped).reduce(0, +)) }
        let times = report.query.timeline.starts.map(\.iso)
        var bytes = Array(JSON.object(head).bytes.dropLast() + #","series":["#.utf8)
        for (position, series) in (takesAmounts ? series.sorted(by: hasLargerAmount) : series).enumerated() {
            if position > 0 { bytes += ",".utf8 }
            let total = takesAmounts ? text(of: series.totalAmounts) : String(series.total)
            bytes += #"{"key":\#(series.key),"total":\#(total),"#.utf8
            if takesAmounts {
                bytes += #""count":\#(series.totalAmounts.count),"skipped":\#(Self.skipped(in: series)),"#.utf8
            }
            bytes += #""points":["#.utf8
            for (step, time) in times.enumerated() {
                if step > 0 { bytes += ",".utf8 }
                let value = takesAmounts ? text(of: series.amounts[step]) : String(series.points[step])
                bytes += #"["\#(time)",\#(value)]"#.utf8
            }
            bytes += "]}".utf8
        }
        bytes += "]}".utf8
        return bytes
    }

    private func text(of amounts: AmountTotal) -> String { value(of: amounts)?.description ?? "null" }

    /// Nil for the average of no amounts.
    private func value(of amounts: AmountTotal) -> Amount? {
        report.query.measure == .sum ? amounts.sum : amounts.sum.divided(by: amounts.count)
    }

    private func hasLargerAmount(_ left: SeriesTable.Series, than right: SeriesTable.Series) -> Bool {
        guard let leftValue = value(of: left.totalAmounts) else { return false }
        return value(of: right.totalAmounts).map { leftValue > $0 } ?? true
    }

    private static func skipped(in series: SeriesTable.Series) -> Int { series.total - series.totalAmounts.count }
}
