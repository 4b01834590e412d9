-- `:Lane`, and the window that shows what the server's commands make.
local M = {}

-- Functions with parameters cannot run without arguments, so `run` and `verify` always take `main`.
local commands = {
  lower = { name = 'lane.lower', at_cursor = true },
  device = { name = 'lane.lower', at_cursor = true, argument = { target = 'device' } },
  c = { name = 'lane.lower', at_cursor = true, argument = { emit = 'c' } },
  graph = { name = 'lane.graph', at_cursor = true },
  run = { name = 'lane.run' },
  verify = { name = 'lane.verify' },
}

local function complain(message)
  vim.notify('Lanekeeper: ' .. message, vim.log.levels.WARN)
end

local function cancel(client)
  for id, request in pairs(client.requests) do
    if request.type == 'pending' and request.method == 'workspace/executeCommand' then
      client:cancel_request(id)
    end
  end
end

function M.complete(typed)
  local words = vim.list_extend(vim.tbl_keys(commands), { 'cancel' })
  table.sort(words)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, typed)
  end, words)
end

function M.start(word)
  local command = commands[word]
  if not command and word ~= 'cancel' then
    return complain(('there is no `:Lane %s`; there are %s.'):format(word, table.concat(M.complete(''), ', ')))
  end
  local client = vim.lsp.get_clients({ name = 'lane', bufnr = 0 })[1]
  if not client then
    return complain('the language server is not attached to this buffer.')
  end
  if word == 'cancel' then
    return cancel(client)
  end
  local here = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local argument = vim.tbl_extend('error', command.argument or {}, {
    uri = here.textDocument.uri,
    position = command.at_cursor and here.position or nil,
  })
  client:exec_cmd({ title = word, command = command.name, arguments = { argument } }, { bufnr = 0 })
end

--- Shows a generated file beside the source, in one window for all of them. The cursor stays where it is,
--- since a long run may end while the user is typing.
function M.show(uri)
  local buffer = vim.uri_to_bufnr(uri)
  local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.b[vim.api.nvim_win_get_buf(window)].lane_generated
  end)
  vim.bo[buffer].swapfile = false
  if window then
    vim.api.nvim_win_set_buf(window, buffer)
  else
    window = vim.api.nvim_open_win(buffer, false, { split = 'right' })
  end
  -- The server writes the same file each time, so the buffer may hold an older text.
  vim.api.nvim_win_call(window, function()
    vim.cmd('silent edit!')
  end)
  vim.b[buffer].lane_generated = true
  vim.bo[buffer].autoread = true
  vim.bo[buffer].modifiable = false
end

return M
