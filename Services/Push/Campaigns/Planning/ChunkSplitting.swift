import Storage

extension NewChunk {
    private struct BrowserGroup: Hashable {
        let pushService: String
        let isTargeted: Bool
    }

    /// Divides devices into chunks. Those that are not targeted get chunks of their own, which sending never reads.
    ///
    /// So do the browsers of each push service. A chunk stays leased until its last answer has come, and its other devices
    /// would wait for that.
    ///
    /// - Parameter members: The devices, in the order of their keys.
    static func split(_ members: [AudienceMember], settings: GatewaySettings) -> [NewChunk] {
        var targeted = GatewayKind.allCases.map { _ in [DeliveryRecord]() }
        var others = targeted
        var browsers: [BrowserGroup: [DeliveryRecord]] = [:]
        for member in members {
            let gateway = settings.queue(for: member)
            if gateway == .web, let service = member.pushService {
                let group = BrowserGroup(pushService: service, isTargeted: member.record.state.isTargeted)
                browsers[group, default: []].append(member.record)
            } else if member.record.state.isTargeted {
                targeted[gateway.rawValue].append(member.record)
            } else {
                others[gateway.rawValue].append(member.record)
            }
        }
        let ordinary = GatewayKind.allCases.flatMap {
            chunks(of: targeted[$0.rawValue], on: $0) + chunks(of: others[$0.rawValue], on: $0)
        }
        return ordinary + browsers.values.flatMap { chunks(of: $0, on: .web) }
    }

    private static func chunks(of records: [DeliveryRecord], on gateway: GatewayKind) -> [NewChunk] {
        stride(from: 0, to: records.count, by: AudienceExpansion.chunkSize).map { start in
            NewChunk(gateway: gateway, records: Array(records[start...].prefix(AudienceExpansion.chunkSize)))
        }
    }
}
