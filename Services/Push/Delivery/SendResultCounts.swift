import Platform
import Runtime
import Storage

/// Counts the results of this process's sends, for the metric `belfry_gateway_answers_total`.
final class SendResultCounts: Sendable {
    /// The raw values are those of the metric's label `outcome`.
    fileprivate enum Outcome: String {
        case accepted, rejected, retried, unavailable
        case configurationError = "refused"
        case tokenDead = "token_dead"
        case overQuota = "over_quota"
        case failedReceipt = "failed_receipt"
    }

    fileprivate struct Labels: Hashable {
        let outcome: Outcome
        var reason: String
    }

    /// Reasons come from the provider. Once a gateway has this many series, new reasons are counted as `Other`.
    static let maxSeries = 100
    private static let accepted = Labels(outcome: .accepted, reason: "OK")

    private let gateways: [GatewayKind]
    private let counts: Locked<[GatewayKind: [Labels: Int]]>

    init(gateways: [GatewayKind]) {
        self.gateways = gateways
        counts = Locked(Dictionary(uniqueKeysWithValues: gateways.map { ($0, [Self.accepted: 0]) }))
    }

    /// Takes many results at once, so that an accepted one costs only a comparison.
    func add(_ results: some Collection<SendResult>, from gateway: GatewayKind) {
        let acceptedCount = results.count { $0 == .accepted }
        add(accepted: acceptedCount, errors: results.compactMap(\.errorLabels), from: gateway)
    }

    /// Counts the failures among Expo's receipts. Their sends have been counted as accepted.
    func addReceipts(_ receipts: [SendResult]) {
        let errors = receipts.compactMap(\.errorLabels).map { Labels(outcome: .failedReceipt, reason: $0.reason) }
        add(accepted: 0, errors: errors, from: .expo)
    }

    private func add(accepted acceptedCount: Int, errors: [Labels], from gateway: GatewayKind) {
        counts.withLock { counts in
            counts[gateway]?[Self.accepted, default: 0] += acceptedCount
            for var labels in errors {
                if counts[gateway]?[labels] == nil, counts[gateway]?.count ?? 0 >= Self.maxSeries {
                    labels.reason = "Other"
                }
                counts[gateway]?[labels, default: 0] += 1
            }
        }
    }

    var metric: Metric {
        let counts = counts.current
        let samples = gateways.flatMap { gateway in
            (counts[gateway] ?? [:]).map { labels, count in
                Metric.Sample(count, [gateway.label, ("outcome", labels.outcome.rawValue), ("reason", labels.reason)])
            }
        }
        return Metric(.counter, "belfry_gateway_answers_total", "What came of each try to reach a device.", samples)
    }
}

extension SendResult {
    fileprivate var errorLabels: SendResultCounts.Labels? {
        switch self {
        case .accepted, .withdrawn: nil
        case .tokenDead(let reason, _): .init(outcome: .tokenDead, reason: reason)
        case .rejected(let reason): .init(outcome: .rejected, reason: reason)
        case .tryNextCredential(let reason), .retryable(let reason, _), .interrupted(let reason),
            .throttled(let reason, _):
            .init(outcome: .retried, reason: reason)
        case .postponed: .init(outcome: .retried, reason: Self.postponedReason)
        case .unavailable(let reason, _, _): .init(outcome: .unavailable, reason: reason)
        case .overQuota(let reason, _): .init(outcome: .overQuota, reason: reason)
        case .configurationError(let error): .init(outcome: .configurationError, reason: error.reason)
        }
    }
}

extension SendResult {
    /// What went wrong, for the log.
    var cause: String {
        switch self {
        case .configurationError(let error): error.message
        case .unavailable(let reason, let detail, _): detail ?? reason
        default: errorLabels?.reason ?? "no error"
        }
    }
}
