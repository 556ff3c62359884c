import pytest

import sot
from sot.testing import enable_to_static_guard

SUITE = """
import unittest
import sot
from sot.testing import Dy2StTestBase, test_ast_only, test_default_mode_only, test_sot_only

CLASSES = {"ast": "AST", "sot": "Symbolic", "default": "Symbolic"}

def is_in(mode):
    return type(sot.jit.to_static(abs)).__name__ == CLASSES[mode] + "StaticFunction"

def test_function(sot_mode):
    assert is_in(sot_mode)
    assert type(sot.jit.to_static(abs, full_graph=True)).__name__ == "ASTStaticFunction"

@test_ast_only
def test_limited(sot_mode):
    assert sot_mode == "ast"

def test_without_the_fixture():
    assert is_in("default")

class Model(Dy2StTestBase):
    def setUp(self):
        self.assertTrue(is_in(self.sot_mode))

    def test_both(self):
        self.assertTrue(is_in(self.sot_mode))

    @test_sot_only
    def test_one(self):
        self.assertEqual(self.sot_mode, "sot")

    @test_default_mode_only
    def test_once(self):
        pass

@test_ast_only
class Derived(Model):
    def test_both(self):
        super().test_both()

    @unittest.expectedFailure
    def test_one(self):
        self.fail()
"""
IDS = {
    "ast": "test_function[ast] test_limited[ast] Model::test_both_ast Derived::test_both_ast "
    "Derived::test_one_ast",
    "sot": "test_function[sot] Model::test_both_sot Model::test_one_sot",
    "always": "test_without_the_fixture Model::test_once_default Derived::test_once_default",
}


@pytest.mark.parametrize("mode", ["ast", "sot", "both"])
def test_the_plugin_runs_each_test_in_its_modes(mode, pytester):
    pytester.makepyfile(SUITE)
    run = pytester.inline_run("-p", "sot.testing.plugin", f"--sot-mode={mode}", "--assert=plain")
    reports = [each for each in run.getreports("pytest_runtest_logreport") if each.when == "call"]
    expected = [ids for name, ids in IDS.items() if mode in (name, "both") or name == "always"]
    assert run.ret == 0
    assert {each.nodeid.partition("::")[2] for each in reports} == set(" ".join(expected).split())


def test_the_base_class_needs_no_pytest():
    import types
    import unittest

    exec(SUITE, vars(module := types.ModuleType("suite")))
    result = unittest.defaultTestLoader.loadTestsFromModule(module).run(unittest.TestResult())
    assert (result.testsRun, result.wasSuccessful()) == (7, True)


def test_the_guard_restores_the_switch(sot_mode):
    converted, x = sot.jit.to_static(lambda x: x * 2 + 1), sot.ones([2])
    with pytest.raises(KeyError), enable_to_static_guard(False):
        with enable_to_static_guard(False):
            pass
        converted(x)
        raise KeyError
    assert sot.stats()["graph_runs"] == 0
    converted(x)
    assert sot.stats()["graph_runs"] == 1
