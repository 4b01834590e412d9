-- Attaches to Python buffers, beside the user's own Python server.
--
-- Neovim keeps one set of capabilities for a client, and from them it sets 'omnifunc' and 'tagfunc' and picks the
-- servers that format and rename. So Python buffers share a client of their own, which claims less than `lane` does.
local executable = require('lane.executable')
local server = require('lane.server')
local trust = require('lane.trust')
local M = {}

local CLAIMED = {
  'codeActionProvider',
  'codeLensProvider',
  'executeCommandProvider',
  'hoverProvider',
  'positionEncoding',
  'textDocumentSync',
  'workspace',
}
local HOVER = 'textDocument/hover'
local HOVER_PATIENCE_MS = 1000

--- Why the last Python buffer got no server, or nil.
M.obstacle = nil

--- The programs that turned out to read Lane alone.
local too_old = {}
local has_explained = false

local function setting(name)
  return vim.tbl_get(vim.lsp.config.lane, 'settings', 'lane', 'python', name)
end

function M.is_wanted()
  local is_off = vim.g.lane_python == false or vim.g.lane_python == 0
  return server.is_supported and not is_off and server.is_wanted() and setting('enable') ~= false
end

local function has_contracts(buffer)
  return vim.iter(vim.api.nvim_buf_get_lines(buffer, 0, -1, true)):any(function(line)
    return line:find('#%s*lane:') ~= nil
  end)
end

--- Only a buffer with contracts is worth a notice, since they would otherwise seem to hold.
local function give_up(buffer, obstacle)
  M.obstacle = obstacle
  if not has_explained and has_contracts(buffer) then
    has_explained = true
    server.complain(obstacle)
  end
end

local function claim_little(client, program)
  local offered = client.server_capabilities
  client.server_capabilities = {}
  if not vim.tbl_get(offered, 'experimental', 'python') then
    too_old[program] = ('`%s` is too old to check Python. Update it.'):format(program)
    for buffer in pairs(client.attached_buffers) do
      give_up(buffer, too_old[program])
    end
    return client:stop()
  end
  for _, name in ipairs(CLAIMED) do
    client.server_capabilities[name] = offered[name]
  end
  -- A file manager would get the edits for a move from both clients, and apply them twice.
  if offered.workspace then
    offered.workspace.fileOperations = nil
  end
end

--- Whether `K` has anything to show from a server, ours or another.
local function has_hover()
  local clients = vim.lsp.get_clients({ bufnr = 0, method = HOVER })
  if #clients ~= 1 or clients[1].name ~= server.PYTHON_CLIENT then
    return #clients > 0
  end
  local here = vim.lsp.util.make_position_params(0, clients[1].offset_encoding)
  local answer = clients[1]:request_sync(HOVER, here, HOVER_PATIENCE_MS, 0)
  return type(answer and answer.result) == 'table'
end

--- Neovim gives `K` to any server that hovers, which would take pydoc from a user who has no other server.
local function share_keyword_lookup(_, buffer)
  local mapping = vim.api.nvim_buf_call(buffer, function()
    return vim.fn.maparg('K', 'n', false, true).desc
  end)
  if mapping == 'vim.lsp.buf.hover()' then
    vim.keymap.set('n', 'K', function()
      if has_hover() then
        vim.lsp.buf.hover()
      else
        vim.api.nvim_feedkeys('K', 'ni', false)
      end
    end, { buffer = buffer, desc = "Hover, or else run 'keywordprg'" })
  end
end

--- The interpreter that the user has given to their own Python server, where Pyright and its forks keep it.
local function selected_interpreter(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer })) do
    local path = vim.tbl_get(client.settings, 'python', 'pythonPath')
    if type(path) == 'string' then
      return path
    end
  end
end

--- A folder that holds the buffer, or an environment in one, that the user has refused to trust.
local function denied_folder(buffer)
  for parent in vim.fs.parents(vim.api.nvim_buf_get_name(buffer)) do
    for _, folder in ipairs({ parent, vim.fs.joinpath(parent, '.venv'), vim.fs.joinpath(parent, 'venv') }) do
      if trust.is_denied(folder) then
        return folder
      end
    end
  end
end

--- Both the lens and `:LaneVerify` arrive here.
local function verify(command, context)
  local denied = denied_folder(context.bufnr)
  if denied then
    return server.complain(('%s is not trusted, so the script was not run. See `:help trust`.'):format(denied))
  end
  local argument = vim.deepcopy(command.arguments[1])
  if not setting('path') then
    argument.pythonPath = selected_interpreter(context.bufnr)
  end
  require('lane.results').start(vim.lsp.get_client_by_id(context.client_id), context.bufnr, command.command, argument)
end

--- The user's configuration of `lane` holds here too.
local function configuration(buffer)
  local lane = vim.lsp.config.lane
  local config = vim.deepcopy(lane)
  if lane.cmd == executable.cmd then
    config.cmd[1] = executable.find(buffer, { may_ask = has_contracts(buffer) })
  end
  local program = server.program(config) or 'lane'
  local function with_users(ours, users)
    return vim.list_extend({ ours }, type(users) == 'table' and users or { users })
  end
  config.name = server.PYTHON_CLIENT
  config.filetypes = { 'python' }
  config.root_dir = lane.root_markers and vim.fs.root(buffer, lane.root_markers)
  config.commands = vim.tbl_extend('force', lane.commands or {}, { ['lane.verify'] = verify })
  config.on_attach = with_users(share_keyword_lookup, lane.on_attach)
  config.on_init = with_users(function(client)
    claim_little(client, program)
  end, lane.on_init)
  return config, too_old[program] or server.obstacle(config)
end

local function running_client()
  return vim.iter(vim.lsp.get_clients({ name = server.PYTHON_CLIENT, _uninitialized = true })):find(function(client)
    return not client:is_stopped()
  end)
end

--- Follows the buffer's file type, both to Python and away from it.
function M.update(buffer)
  local is_python = vim.bo[buffer].filetype == 'python' and vim.bo[buffer].buftype == ''
  if not (is_python and M.is_wanted()) then
    for _, client in ipairs(vim.lsp.get_clients({ name = server.PYTHON_CLIENT, bufnr = buffer })) do
      vim.lsp.buf_detach_client(buffer, client.id)
    end
    return
  end
  local client = running_client()
  if client then
    vim.lsp.buf_attach_client(buffer, client.id)
    return
  end
  local config, obstacle = configuration(buffer)
  if obstacle then
    return give_up(buffer, obstacle)
  end
  M.obstacle = nil
  vim.lsp.start(config, { bufnr = buffer, silent = true })
end

return M
