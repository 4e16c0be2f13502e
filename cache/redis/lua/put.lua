-- After the limits, ARGV has the epoch and then, for each entry: key, tenant,
-- creation time, discard time, 1 if pinned, head, payload.
if redis.call('GET', EPOCH) ~= ARGV[4] then return 'purged' end
mend()

local entries, growth, taken = {}, {}, {}
for i = 5, #ARGV, 7 do
  local e = {
    key = ARGV[i], tenant = ARGV[i + 1], created = ARGV[i + 2], discard = tonumber(ARGV[i + 3]),
    pinned = ARGV[i + 4] == '1', head = ARGV[i + 5], payload = ARGV[i + 6],
  }
  e.size = #e.head + #e.payload + redis.call('HSTRLEN', entry(e.key), 'v')
  e.old = record(e.key)
  if e.old then growth[e.old.tenant] = (growth[e.old.tenant] or 0) - e.old.size end
  growth[e.tenant] = (growth[e.tenant] or 0) + e.size
  taken[e.key] = true
  table.insert(entries, e)
end
local victims = makeRoom(growth, taken)
if not victims then return 'too large' end

-- A server that is out of memory refuses a script's first write or none.
local removed, used = drop(victims, now), tick()
for _, e in ipairs(entries) do
  redis.call('HSET', entry(e.key), 'h', e.head, 'p', e.payload, 't', e.tenant, 'c', e.created)
  if e.old then unlist(e.old) end
  save(e)
  charge(e.tenant, e.size)
  redis.call('ZADD', AGE, 0, e.created .. e.key)
  redis.call('ZADD', EXPIRY, e.discard, e.key)
  if e.pinned then
    redis.call('PERSIST', entry(e.key))
  else
    redis.call('PEXPIRE', entry(e.key), math.max(e.discard - now, 1))
    redis.call('ZADD', QUEUE, used, e.key)
    redis.call('ZADD', queue(e.tenant), used, e.key)
  end
end
return removed
