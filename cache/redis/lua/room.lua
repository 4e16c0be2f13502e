-- ARGV starts with the time, the size cap and a tenant's share in bytes.
local now, maxBytes, share = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])

-- makeRoom chooses the records that must go for each tenant to grow by its
-- bytes in growth, sparing the keys in taken. It writes nothing, because a
-- script cannot roll back, and returns nil if there are not enough.
local function makeRoom(growth, taken)
  local total = totalBytes()
  for _, bytes in pairs(growth) do total = total + bytes end
  if total <= maxBytes then return {} end

  local held = {} -- by the tenants that are or could be above their share
  for _, tenant in ipairs(redis.call('ZRANGEBYSCORE', TENANTS, share, '+inf')) do held[tenant] = 0 end
  for tenant, bytes in pairs(growth) do held[tenant] = bytes end
  for tenant, bytes in pairs(held) do held[tenant] = bytes + (redis.call('ZSCORE', TENANTS, tenant) or 0) end

  local ranks = {}
  local function first(set, maxScore)
    while true do
      local rank = ranks[set] or 0
      local found = redis.call('ZRANGE', set, rank, rank, 'WITHSCORES')
      if #found == 0 or tonumber(found[2]) > maxScore then return nil end
      local r = not taken[found[1]] and record(found[1])
      if r then return r end
      ranks[set] = rank + 1
    end
  end

  local function victim()
    local r, most, greedy = nil, share, false
    for tenant, bytes in pairs(held) do
      greedy = greedy or (bytes > share and growth[tenant] ~= nil)
      local oldest = bytes > most and first(queue(tenant), math.huge)
      if oldest then r, most = oldest, bytes end
    end
    if r or greedy then return r end
    return first(QUEUE, math.huge)
  end

  local victims = {}
  while total > maxBytes do
    local r = first(EXPIRY, now) or victim()
    if not r then return nil end
    taken[r.key] = true
    total = total - r.size
    if held[r.tenant] then held[r.tenant] = held[r.tenant] - r.size end
    table.insert(victims, r)
  end
  return victims
end
