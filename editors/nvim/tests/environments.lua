-- A `lane` in one of the project's Python environments is preferred to the one on the PATH.
local t = require('helpers')

local real = vim.fn.exepath('lane')
local here = vim.fn.getcwd()
vim.env.VIRTUAL_ENV = nil
vim.env.CONDA_PREFIX = nil

--- Makes an environment whose `lane` leaves a mark when it runs.
local function environment(folder, script)
  local program = vim.fs.joinpath(here, folder, 'bin/lane')
  vim.fn.mkdir(vim.fs.dirname(program), 'p')
  vim.fn.writefile({ '#!/bin/sh', ': > "$0.ran"', script or ('exec "%s" "$@"'):format(real) }, program)
  vim.fn.setfperm(program, 'rwx------')
  return program
end

local opened = 0
local function server_for(folder)
  opened = opened + 1
  vim.fn.mkdir(folder, 'p')
  t.open(('%s/%d.lane'):format(folder, opened), 'package a')
  local client = t.wait_for_server()
  client:stop(true)
  t.wait_for('the server to stop', function()
    return vim.lsp.get_client_by_id(client.id) == nil
  end)
  return client.config.cmd[1]
end

local IGNORE, ALLOW = 1, 4
local answer, questions = IGNORE, 0
vim.fn.confirm = function()
  questions = questions + 1
  return answer
end
vim.fn.mkdir(vim.fn.stdpath('state'), 'p')

local cloned = environment('cloned/.venv')
t.equal(server_for('cloned'), 'lane')
t.equal(server_for('cloned'), 'lane')
t.equal({ questions, vim.fn.filereadable(cloned .. '.ran') }, { 1, 0 })
local path = vim.env.PATH
vim.env.PATH = here
t.contains(require('lane.server').obstacle(), 'cloned/.venv is not trusted')
vim.env.PATH = path

answer = ALLOW
local own = environment('own/venv')
t.equal(server_for('own/models'), own)
t.equal(server_for('own'), own)
t.equal(questions, 2)

vim.fn.mkdir('own/another/.git', 'p')
t.equal(server_for('own/another'), 'lane')

local conda = environment('conda')
vim.env.CONDA_PREFIX = here .. '/conda'
t.equal(server_for('own'), conda)
local active = environment('active')
vim.env.VIRTUAL_ENV = here .. '/active'
t.equal(server_for('own'), active)
environment('active', 'exit 1')
t.equal(server_for('own'), conda)

vim.lsp.config('lane', { cmd = { 'lane', 'lsp' } })
t.equal(server_for('own'), 'lane')
