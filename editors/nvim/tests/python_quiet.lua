-- A Python file without contracts brings no question and no notice, whatever has become of `lane`.
local t = require('helpers')

local real, path, here = vim.fn.exepath('lane'), vim.env.PATH, vim.fn.getcwd()
local notices, questions = {}, 0
vim.notify = function(message)
  table.insert(notices, message)
end
local ALLOW = 4
vim.fn.confirm = function()
  questions = questions + 1
  return ALLOW
end
vim.fn.mkdir(vim.fn.stdpath('state'), 'p')

local PLAIN, DEMANDING = 'x = 1', 'x = 1  # lane: replay'
local opened = 0

--- Opens a new file, and gives the client that is starting for it.
local function open(folder, text)
  opened = opened + 1
  vim.fn.mkdir(folder, 'p')
  t.open(('%s/f%d.py'):format(folder, opened), text)
  return vim.lsp.get_clients({ bufnr = 0, _uninitialized = true })[1]
end

local function wait_until_gone(client)
  t.wait_for('the server to stop', function()
    return vim.lsp.get_client_by_id(client.id) == nil
  end)
end

local function stop(client)
  t.wait_for_server()
  client:stop()
  wait_until_gone(client)
end

-- Either setting turns Python off.
vim.g.lane_python = false
t.equal(open('off', DEMANDING), nil)
vim.g.lane_python = nil
vim.lsp.config('lane', { settings = { lane = { python = { enable = false } } } })
t.equal(open('off', DEMANDING), nil)
vim.lsp.config('lane', { settings = { lane = { python = { enable = true } } } })

-- A buffer that stops being Python is let go.
local client = open('on', PLAIN)
t.wait_for_server()
vim.bo.filetype = 'text'
t.equal(vim.lsp.get_clients({ bufnr = 0 }), {})
client:stop()
wait_until_gone(client)

vim.env.PATH = here
t.equal(open('missing', PLAIN), nil)
t.contains(t.health(), 'A Python file was not checked: `lane` was not found')

-- An environment's `lane` is asked about only for a file with contracts, and then serves the others too.
local program = here .. '/project/.venv/bin/lane'
vim.fn.mkdir(vim.fs.dirname(program), 'p')
vim.fn.writefile({ '#!/bin/sh', ': > "$0.ran"', ('exec "%s" "$@"'):format(real) }, program)
vim.fn.setfperm(program, 'rwx------')
t.equal(open('project', PLAIN), nil)
t.equal({ questions, notices, vim.fn.filereadable(program .. '.ran') }, { 0, {}, 0 })
stop(open('project', DEMANDING))
client = open('project', PLAIN)
t.equal({ client.config.cmd[1], questions, notices }, { program, 1, {} })
stop(client)
vim.env.PATH = path

-- An older server would read Python as Lane, so it is never sent any.
local heard = {}
local function older_server(dispatchers)
  local rpc = { terminate = function() end, is_closing = function() end }
  function rpc.request(method, _, answer)
    vim.schedule(function()
      answer(nil, method == 'initialize' and { capabilities = { textDocumentSync = 2 } } or nil)
    end)
    return true, 1
  end
  function rpc.notify(method)
    heard[method] = true
    if method == 'exit' then
      dispatchers.on_exit(0, 0)
    end
  end
  return rpc
end
vim.lsp.config('lane', { cmd = older_server })
wait_until_gone(open('older', PLAIN))
t.equal({ heard.initialized, heard['textDocument/didOpen'], notices }, { true, nil, {} })

-- Contracts that cannot be checked are worth one notice.
t.equal(open('older', DEMANDING), nil)
t.equal(open('older', DEMANDING), nil)
t.equal(notices, { 'Lanekeeper: `lane` is too old to check Python. Update it.' })
