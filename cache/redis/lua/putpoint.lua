-- After the limits, ARGV has a key and its vector.
local key, vector = ARGV[4], ARGV[5]
mend()
local r = record(key)
if not r or redis.call('EXISTS', entry(key)) == 0 then return { {}, {} } end

local bytes = #vector - redis.call('HSTRLEN', entry(key), 'v')
local victims = makeRoom({ [r.tenant] = bytes }, { [key] = true })
if not victims then return 'too large' end

local removed = drop(victims, now)
redis.call('HSET', entry(key), 'v', vector)
r.size = r.size + bytes
save(r)
charge(r.tenant, bytes)
return removed
