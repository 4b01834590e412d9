-- The user commands that call the server's own, such as `:LaneLower`.
local server = require('lane.server')
local M = {}

local targets = { cpu = { target = 'cpu' }, device = { target = 'device' } }

-- `words` are what a command may be given, each with the fields that it sends.
-- Functions with parameters cannot run without arguments, so running and verifying always take `main`.
local commands = {
  LaneLower = {
    name = 'lane.lower',
    desc = 'Lower the function at the cursor',
    at_cursor = true,
    words = vim.tbl_extend('error', targets, { c = { emit = 'c' } }),
  },
  LaneGraph = { name = 'lane.graph', desc = 'Draw the function at the cursor as DOT', at_cursor = true },
  LaneRun = { name = 'lane.run', desc = 'Run main', words = targets },
  LaneVerify = { name = 'lane.verify', desc = 'Verify main under many schedules' },
}

local function words_of(command, typed)
  local words = vim.tbl_filter(function(word)
    return vim.startswith(word, typed)
  end, vim.tbl_keys(command.words))
  table.sort(words)
  return words
end

local function start(command, call)
  local word = vim.trim(call.args)
  local fields = word == '' and {} or command.words[word]
  if not fields then
    local words = table.concat(words_of(command, ''), ', ')
    return server.complain((':%s takes one of %s, not `%s`.'):format(call.name, words, word))
  end
  local client = server.client()
  if not client then
    return
  end
  local here = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local argument = vim.tbl_extend('error', fields, {
    uri = here.textDocument.uri,
    position = command.at_cursor and here.position or nil,
  })
  client:exec_cmd({ title = call.name, command = command.name, arguments = { argument } }, { bufnr = 0 })
end

local function cancel()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'lane' })) do
    for id, request in pairs(client.requests) do
      if request.type == 'pending' and request.method == 'workspace/executeCommand' then
        client:cancel_request(id)
      end
    end
  end
end

function M.define()
  for name, command in pairs(commands) do
    vim.api.nvim_create_user_command(name, function(call)
      start(command, call)
    end, {
      bar = true,
      desc = command.desc,
      nargs = command.words and '?' or 0,
      complete = command.words and function(typed)
        return words_of(command, typed)
      end,
    })
  end
  vim.api.nvim_create_user_command('LaneCancel', cancel, { bar = true, desc = 'Stop what the server is running' })
end

return M
