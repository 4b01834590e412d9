-- The user commands that call the server's own, such as `:LaneLower`.
local server = require('lane.server')
local M = {}

local targets = { cpu = { target = 'cpu' }, device = { target = 'device' } }

-- `words` are what a command may be given, each with the fields that it sends.
-- A command that `takes_scripts` works in a Python buffer too, where its words are the script's arguments.
-- Functions with parameters cannot run without arguments, so running and verifying take `main`, or ask.
local commands = {
  LaneLower = {
    name = 'lane.lower',
    desc = 'Lower the function at the cursor',
    at_cursor = true,
    words = vim.tbl_extend('error', targets, { c = { emit = 'c' } }),
  },
  LaneGraph = { name = 'lane.graph', desc = 'Draw the function at the cursor as DOT', at_cursor = true },
  LaneRun = { name = 'lane.run', desc = 'Run main', words = targets },
  LaneVerify = { name = 'lane.verify', desc = 'Verify main, or the Python script', takes_scripts = true },
}

local function words_of(command, typed)
  local words = vim.tbl_filter(function(word)
    return vim.startswith(word, typed)
  end, vim.tbl_keys(command.words))
  table.sort(words)
  return words
end

--- The fields that the call's words stand for, or else nil and what is wrong with them.
local function fields_of(command, call)
  local word = vim.trim(call.args)
  if vim.bo.filetype == 'python' then
    return command.takes_scripts and { args = call.fargs } or nil, 'is for .lane files.'
  elseif word == '' then
    return {}
  elseif not command.words then
    return nil, 'takes arguments only for a Python script.'
  end
  return command.words[word], ('takes one of %s, not `%s`.'):format(table.concat(words_of(command, ''), ', '), word)
end

local function start(command, call)
  local fields, mistake = fields_of(command, call)
  if not fields then
    return server.complain((':%s %s'):format(call.name, mistake))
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
  client:exec_cmd({ title = call.name, command = command.name, arguments = { argument } }, {
    bufnr = vim.api.nvim_get_current_buf(),
  })
end

local function cancel()
  require('lane.results').cancel()
  for _, client in ipairs(server.clients()) do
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
      nargs = command.words and '?' or command.takes_scripts and '*' or 0,
      complete = command.words and function(typed)
        return words_of(command, typed)
      end,
    })
  end
  vim.api.nvim_create_user_command('LaneCancel', cancel, { bar = true, desc = 'Stop what the server is running' })
end

return M
