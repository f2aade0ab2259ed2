internal import ParseCore

extension Tables {
    /// Takes a reply into the store, and returns the page that the app asked for.
    func show(_ reply: ServerRows, to request: Search, for search: Search, keeping: Belfry.Keeping) throws
        -> [Snapshot]
    {
        let keepsAll = if case .nothing = keeping { false } else { true }
        let isWhole = request.skip == 0 && reply.ids.count < request.limit
        if isWhole, reply.ids.isEmpty, let id = request.constraints["objectId"]?["$eq"]?.string, !LocalID.isLocal(id),
            request.constraints == ["objectId": ["$eq": .string(id)]]
        {
            try receiveAbsence(of: ObjectRef(className: search.className, id: id), revision: reply.revision)
        }
        let reply = try receive(reply, keepsAll: keepsAll)
        try receiveMembers(reply, of: request.constraints, isWhole: isWhole)
        var reader = try LocalReader(self)
        reader.received = reply.rows
        let rows = try reader.overlay(on: reply.ids, of: search, since: reply.revision, isFirstPage: request.skip == 0)
        let page = Array(rows.dropFirst(search.skip - request.skip).prefix(search.limit))
        let snapshots = try reader.snapshots(of: page, for: search)
        switch keeping {
        case .nothing:
            break
        case .cache:
            try cache(reply, for: search, skip: request.skip)
        case .pins(let label, let replacing):
            let keys = try page.map { try key(for: ObjectRef(className: search.className, id: $0.objectId)) }
            let pinAll = { for key in keys { try pin(key: key, label: label) } }
            try replacing ? replacePins(label: label, pinAll) : pinAll()
            if replacing { try setListRevision(reply.revision, label: label) }
            for key in try reply.rows.keys.compactMap({ try object($0)?.key }) { try removeIfUnused(key) }
        }
        return snapshots
    }
}
