-- Finds a `lane` that pip installed in one of the project's Python environments.
local M = {}

local PATIENCE_MS = 5000

--- The server's command, unless the user has configured another. `choose` sets its program.
M.cmd = { 'lane', 'lsp' }

--- The environments that hold a `lane`, but that the user has not trusted.
M.untrusted = {}

--- Each environment is asked about once.
local asked = {}

--- What the program prints for `--version`, or nil if it is not a working `lane`.
function M.version(program)
  local started, process = pcall(vim.system, { program, '--version' }, { text = true, timeout = PATIENCE_MS })
  local version = started and process:wait().stdout or ''
  return version:find('^lane %d') and vim.trim(version) or nil
end

local function program_in(environment)
  for _, name in ipairs({ 'bin/lane', 'Scripts/lane.exe' }) do
    local program = vim.fs.joinpath(environment, name)
    if vim.fn.executable(program) == 1 then
      return program
    end
  end
end

--- A cloned project can bring any program as its `.venv/bin/lane`, so opening a file must not be enough to run it.
local function is_trusted(environment, program, may_ask)
  if vim.uv.fs_realpath(vim.fn.exepath('lane')) == vim.uv.fs_realpath(program) then
    return true
  end
  local is_allowed = require('lane.trust').is_allowed(environment)
  if not is_allowed and may_ask and not asked[environment] then
    asked[environment] = true
    local answered, answer = pcall(vim.secure.read, environment)
    is_allowed = answered and answer
  end
  M.untrusted[environment] = not is_allowed or nil
  return is_allowed
end

local function in_active_environment()
  for _, variable in ipairs({ 'VIRTUAL_ENV', 'CONDA_PREFIX' }) do
    local environment = vim.env[variable]
    local program = environment and vim.fn.isabsolutepath(environment) == 1 and program_in(environment)
    if program and M.version(program) then
      return program
    end
  end
end

--- Looks from the buffer's folder up to the root of its repository.
local function in_project(buffer, markers, may_ask)
  local path = vim.api.nvim_buf_get_name(buffer)
  local root = markers and vim.fs.root(buffer, markers)
  for folder in vim.fs.parents(path ~= '' and path or vim.fs.joinpath(vim.fn.getcwd(), 'unnamed')) do
    for _, name in ipairs({ '.venv', 'venv' }) do
      local environment = vim.fs.joinpath(folder, name)
      local program = program_in(environment)
      if program and is_trusted(environment, program, may_ask) and M.version(program) then
        return program
      end
    end
    if folder == root then
      return
    end
  end
end

--- The program for this buffer. Unless `options.may_ask`, an environment counts only if it is trusted already.
function M.find(buffer, options)
  return in_active_environment() or in_project(buffer, vim.lsp.config.lane.root_markers, options.may_ask) or 'lane'
end

--- Picks the program for the server that this buffer is about to start.
function M.choose(buffer)
  local config = vim.lsp.config.lane
  local is_running = #vim.lsp.get_clients({ name = 'lane', _uninitialized = true }) > 0
  if config and config.cmd == M.cmd and not is_running then
    M.cmd[1] = M.find(buffer, { may_ask = true })
  end
end

return M
