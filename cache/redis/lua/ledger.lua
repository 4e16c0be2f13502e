-- The start of every script. KEYS[1] is the prefix of all keys, and each entry
-- is a hash at prefix.."e:"..key with these fields:
--   h head   p payload   v vector   t tenant   c creation time, sortable
-- The ledger says which entries exist. An entry's own expiry in Redis only
-- makes sure that its text goes when no replica is left to sweep it.
local prefix = KEYS[1]
local EPOCH = prefix .. 'epoch'
local RECORDS = prefix .. 'records' -- key: tenant, size, creation time; 'bytes': their total
local AGE = prefix .. 'age' -- creation time .. key, in lexical order
local EXPIRY = prefix .. 'expiry' -- keys by discard time, in milliseconds
local TENANTS = prefix .. 'tenants' -- tenants by bytes held
local QUEUE = prefix .. 'queue' -- unpinned keys by last use

local function entry(key) return prefix .. 'e:' .. key end
local function queue(tenant) return QUEUE .. ':' .. tenant end

local function tick()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function totalBytes() return tonumber(redis.call('HGET', RECORDS, 'bytes') or 0) end

local function record(key)
  local packed = redis.call('HGET', RECORDS, key)
  if not packed then return nil end
  local tenant, size, created = cmsgpack.unpack(packed)
  return { key = key, tenant = tenant, size = size, created = created }
end

local function charge(tenant, bytes)
  if bytes == 0 then return end
  redis.call('HINCRBY', RECORDS, 'bytes', bytes)
  if tonumber(redis.call('ZINCRBY', TENANTS, bytes, tenant)) <= 0 then redis.call('ZREM', TENANTS, tenant) end
end

local function save(r)
  redis.call('HSET', RECORDS, r.key, cmsgpack.pack(r.tenant, r.size, r.created))
end

local function unlist(r)
  redis.call('HDEL', RECORDS, r.key)
  redis.call('ZREM', AGE, r.created .. r.key)
  redis.call('ZREM', EXPIRY, r.key)
  redis.call('ZREM', QUEUE, r.key)
  redis.call('ZREM', queue(r.tenant), r.key)
  charge(r.tenant, -r.size)
end

-- drop removes entries, and returns the keys of the expired and of the others.
local function drop(records, now)
  local expired, live = {}, {}
  for _, r in ipairs(records) do
    table.insert(tonumber(redis.call('ZSCORE', EXPIRY, r.key)) <= now and expired or live, r.key)
    redis.call('UNLINK', entry(r.key))
    unlist(r)
  end
  return { expired, live }
end

-- mend starts afresh if a part of the ledger was lost, as under an allkeys
-- eviction policy. An entry that a purge could not find must not be served.
local function mend()
  local count = math.max(redis.call('HLEN', RECORDS) - 1, 0)
  if redis.call('ZCARD', AGE) ~= count or redis.call('ZCARD', EXPIRY) ~= count
      or (count > 0) ~= (redis.call('EXISTS', TENANTS) == 1) then
    for _, tenant in ipairs(redis.call('ZRANGE', TENANTS, 0, -1)) do redis.call('UNLINK', queue(tenant)) end
    redis.call('UNLINK', RECORDS, AGE, EXPIRY, TENANTS, QUEUE)
  end
end
