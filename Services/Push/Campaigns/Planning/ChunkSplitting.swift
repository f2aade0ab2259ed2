import Storage

extension NewChunk {
    /// Divides devices into chunks. Those that are not targeted get chunks of their own, which sending never reads.
    ///
    /// - Parameter members: The devices, in the order of their keys.
    static func split(_ members: [AudienceMember], settings: GatewaySettings) -> [NewChunk] {
        GatewayKind.allCases.flatMap { gateway in
            var targeted: [DeliveryRecord] = []
            var others: [DeliveryRecord] = []
            for member in members where settings.queue(for: member) == gateway {
                if member.record.state.isTargeted {
                    targeted.append(member.record)
                } else {
                    others.append(member.record)
                }
            }
            return chunks(of: targeted, on: gateway) + chunks(of: others, on: gateway)
        }
    }

    private static func chunks(of records: [DeliveryRecord], on gateway: GatewayKind) -> [NewChunk] {
        stride(from: 0, to: records.count, by: AudienceExpansion.chunkSize).map { start in
            NewChunk(gateway: gateway, records: Array(records[start...].prefix(AudienceExpansion.chunkSize)))
        }
    }
}
