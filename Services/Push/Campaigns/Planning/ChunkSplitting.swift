import HTTP
import Storage

extension NewChunk {
    private struct BrowserGroup: Hashable {
        let pushService: AudienceMember.PushService?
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
        return ordinary + joined(browsers, by: settings.webCredential?.hosts).flatMap { chunks(of: $0, on: .web) }
    }

    /// Joins the hosts of one push service, and all that are not listed, since a stranger can make up any number.
    private static func joined(_ byHost: [BrowserGroup: [DeliveryRecord]], by hosts: PushServiceHosts?)
        -> [[DeliveryRecord]]
    {
        var joined: [BrowserGroup: [DeliveryRecord]] = [:]
        for (group, records) in byHost {
            var service = group.pushService
            if case .host(let host) = service {
                let listing = HTTPSAddress("https://\(host)").flatMap { hosts?.listing(of: $0) }
                service = listing.map { .host($0.service) }
            }
            joined[BrowserGroup(pushService: service, isTargeted: group.isTargeted), default: []] += records
        }
        return joined.values.map { $0.sorted { $0.installation < $1.installation } }
    }

    private static func chunks(of records: [DeliveryRecord], on gateway: GatewayKind) -> [NewChunk] {
        stride(from: 0, to: records.count, by: AudienceExpansion.chunkSize).map { start in
            NewChunk(gateway: gateway, records: Array(records[start...].prefix(AudienceExpansion.chunkSize)))
        }
    }
}
